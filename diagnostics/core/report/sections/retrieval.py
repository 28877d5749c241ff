"""What to change in retrieval."""

from collections.abc import Iterator

from diagnostics.core.report.sections.layout import Count, Measure, ReportTable, Row, listing
from diagnostics.core.report.statistics.profiles import RANKS, Survival

MOST_OF_THE_GAIN = 0.8


def retrieval_notes(survival: Survival | None) -> Iterator[str]:
    if not survival:
        return
    if partial := survival.sessions_reached:
        parts = [
            f"{part} sessions{name and f' of dialogue {name}'}" for name, part in partial.items()
        ]
        yield (
            f"The retrieved memories carry dates or sources from only {listing(parts, 2)}. "
            "Check that the rest was stored and can be searched."
        )
    if not (curve := [each for each in survival.at_top_k if each.k >= survival.top_k])[1:]:
        return
    points = (f"{p.k}: {Measure.of(p.retrieved).text} ({p.tokens:,})" for p in curve)
    yield f"Retrieved (tokens) at top-k {', '.join(points)}."
    gains = {each.k: each.retrieved.count - curve[0].retrieved.count for each in curve}
    k = next(k for k, gain in gains.items() if gain >= MOST_OF_THE_GAIN * gains[curve[-1].k])
    more = f"{gains[k]:,} more of {curve[0].retrieved.total:,} questions"
    if gains[k]:
        yield f"Raising top-k from {survival.top_k} to {k} would retrieve the facts of {more}."
    else:
        yield f"Raising top-k from {survival.top_k} to {curve[-1].k} would retrieve no more facts."


def top_k_tables(survival: Survival) -> Iterator[ReportTable]:
    rows = [
        Row(str(p.k), [Measure.of(p.retrieved), Count(p.tokens)], "3") for p in survival.at_top_k
    ]
    caption = (
        "The questions whose facts are all in the first k hits, and the mean size of those hits. "
        f"Top-k was {survival.top_k}. A question with no later hits recorded counts as no gain."
    )
    # Down to 10, the table of fact survival has the same figures.
    if any(each.k > min(survival.top_k, RANKS[-1]) for each in survival.at_top_k):
        title, columns = "Facts retrieved against top-k", ["Questions", "Context (tokens)"]
        yield ReportTable("top-k", title, caption, "Top-k", columns, rows, plotted=(0,))
