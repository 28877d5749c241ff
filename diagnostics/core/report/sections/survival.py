"""How far the needed facts came, and what to change in retrieval."""

from collections.abc import Iterator

from diagnostics.core.report.layout import (
    Count,
    Measure,
    ReportTable,
    Row,
    cases_of,
    counted,
    listing,
    stage_row,
)
from diagnostics.core.report.rows import WRONG
from diagnostics.core.report.statistics.intervals import NOT_MEASURED, NOT_RECORDED, Share
from diagnostics.core.report.statistics.profiles import Profile
from diagnostics.core.report.statistics.survival import RANKS, STEPS, Survival

MOST_OF_THE_GAIN = 0.8


def sessions_note(survival: Survival | None) -> str:
    if not (survival and (partial := survival.sessions_reached)):
        return ""
    parts = [f"{part} sessions{name and f' of dialogue {name}'}" for name, part in partial.items()]
    return (
        f"The retrieved memories carry dates or sources from only {listing(parts, 2)}. "
        "Check that the rest was stored and can be searched."
    )


def top_k_notes(survival: Survival | None) -> Iterator[str]:
    if not (survival and (curve := [p for p in survival.at_top_k if p.k >= survival.top_k])[1:]):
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


def survival_tables(profile: Profile) -> list[ReportTable]:
    if not ((survival := profile.survival) and survival.followed):
        return []
    return [_survival(survival, profile), *_top_k(survival), *_against_gold(survival)]


def reach(share: Share) -> Measure:
    return Measure.of(share, NOT_RECORDED.reason)


def _survival(survival: Survival, profile: Profile) -> ReportTable:
    rows = []
    for stage, step in enumerate(STEPS, 1):
        lost = cases_of(profile, WRONG, missed_step=step)
        cell = Measure.opening_losses(getattr(survival, step), lost, NOT_RECORDED.reason)
        rows.append(Row(step.capitalize(), [cell], str(stage)))
    rows += [
        Row(f"Recall at {k}", [Measure(NOT_MEASURED) if share.rate is None else reach(share)], "3")
        for k, share in survival.recall_at.items()
        if share.total
    ]
    unfollowed = survival.left_out - survival.untraced
    untraced = f" Another {survival.untraced:,} have no trace." if survival.untraced else ""
    caption = (
        "The share of questions whose needed facts came this far, whatever the response was, by "
        "the tracer's word matching. A paraphrase looks like a loss. Stored and kept count only "
        "what was written from the evidence; retrieved counts any memory. Left out, since words "
        f"cannot follow them: {counted(survival.unfollowed_facts, 'fact')}, and "
        f"{unfollowed:,} of {counted(unfollowed + survival.followed, 'question')}.{untraced}"
    )
    return ReportTable("survival", "Fact survival", caption, "Step", ["Questions"], rows, (0,))


def _against_gold(survival: Survival) -> Iterator[ReportTable]:
    rows = [
        stage_row(stage, *(reach(getattr(each, step)) for step in STEPS))
        for stage, each in survival.by_gold.items()
    ]
    caption = (
        "If word matching agreed with gold, a row would fall to 0% at the step that gold blames, "
        "and be at 100% before it. A correct answer can be a lucky one."
    )
    if rows:
        title, columns = "Fact survival against gold", [step.capitalize() for step in STEPS]
        yield ReportTable("survival-gold", title, caption, "Gold", columns, rows).shade("Step")


def _top_k(survival: Survival) -> Iterator[ReportTable]:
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
