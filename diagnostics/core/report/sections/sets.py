"""Trace sets side by side."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, compress

from annotations.core.statistics.estimates import Estimate, Statistic
from diagnostics.core.report.sections.layout import (
    Cell,
    Count,
    Measure,
    ReportTable,
    Row,
    Section,
    Unit,
    listing,
    name_of,
    p_text,
)
from diagnostics.core.report.sections.profiles import basis_name, cases_of
from diagnostics.core.report.statistics.comparisons import Comparison, SetPair
from diagnostics.core.report.statistics.intervals import Share
from diagnostics.core.report.statistics.profiles import Profile
from diagnostics.core.report.statistics.rows import (
    FAILURE_STAGES,
    UNDETERMINED,
    Checker,
    Selection,
    grouped,
    with_undetermined,
)

SETUP_COLUMNS = ("System", "Base model", "Dataset")
MOST_LANES = 4
"""With more sets than this, each gets a row, not a colour."""
_EVIDENCE = {"corrected": "Corrected shares", "gold": "Gold", "run": "The run's verdicts"}


def baseline_section(
    comparisons: Sequence[Comparison], leading: Sequence[Profile], caveats: Sequence[str]
) -> Section:
    """`leading` has each set's most trustworthy profile."""
    baseline = comparisons[0].baseline
    compared = {baseline, *(each.trace_set for each in comparisons)}
    apart = [each.trace_set for each in leading if each.trace_set not in compared]
    unpaired = f" No scored question in common with {baseline}: {listing(apart)}." if apart else ""
    rows = [
        Row(each.trace_set, [_EVIDENCE[each.evidence], Measure(each.accuracy, Unit.POINTS)])
        for each in comparisons
    ]
    accuracy = ReportTable(
        "baseline",
        f"QA accuracy against {baseline}",
        "Each pair on the best evidence that both sets have: corrected shares, else gold, else the "
        "run. Gold and the run are paired on shared questions. The intervals are not adjusted.",
        "Trace set",
        ["Rests on", "Difference (points)"],
        rows,
        plotted=(1,),
    )
    losses = _losses(
        f"Losses against {baseline}", "Trace set", {c.trace_set: c.by_stage for c in comparisons}
    )
    return Section(
        "baseline",
        f"Against {baseline}",
        "the best evidence that each pair has",
        summary=_verdict(comparisons) + unpaired,
        caveats=caveats,
        tables=[accuracy, *bottlenecks_tables(leading), losses],
    )


def by_checker(profiles: Sequence[Profile]) -> dict[Checker, list[Profile]]:
    """The groups whose accuracies may stand side by side."""
    return grouped((each for each in profiles if each.accuracy.total), lambda each: each.checked_by)


def bottlenecks_tables(profiles: Sequence[Profile]) -> list[ReportTable]:
    def cells(profile: Profile) -> list[Cell]:
        if not (worst := profile.named_bottleneck):
            return ["cannot be named", ""]
        rival = f", or {name_of(worst.rival).lower()}" if worst.rival else ""
        share = Measure.of(worst.of_failures, cases=cases_of(profile, worst.stage))
        return [name_of(worst.stage) + rival, share]

    return [
        ReportTable(
            f"bottlenecks-{checker}" if place else "bottlenecks",
            f"Each set's bottleneck, checked by {checker.display}",
            "Each set on all its own questions. Two stages are named where the lead could be "
            "chance.",
            "Trace set",
            ["Most is lost in", "Of the failures", "QA accuracy"],
            [Row(each.trace_set, [*cells(each), Measure.of(each.accuracy)]) for each in own],
            plotted=(2,),
        )
        for place, (checker, own) in enumerate(by_checker(profiles).items())
    ]


def sets_section(
    profiles: Sequence[Profile],
    pairs: Sequence[SetPair],
    setups: Mapping[str, Sequence[str]],
    gold: str,
    caveats: Sequence[str],
) -> Section:
    """Of profiles that all rest on the same thing: gold is never set against a run's verdicts."""
    run = profiles[0].run
    tables = [_shares(profiles)]
    if pairs:
        changes = {_label(p): {k: v.difference for k, v in p.by_stage.items()} for p in pairs}
        losses = _losses("Change in losses on shared questions", "From → to", changes)
        tables += [_accuracy(pairs), losses]
    if described := _setups({each.trace_set: setups[each.trace_set] for each in profiles}):
        tables.append(described)
    return Section(
        "run" if run else "gold",
        f"Trace sets, by {f'run {run}' if run else 'gold'}",
        basis_name(profiles[0], gold),
        summary="" if pairs else "No set shares a question with the baseline, so none is paired.",
        caveats=[*caveats, *set_caveats(profiles)],
        tables=[*tables, _cases(profiles)],
    )


def set_caveats(profiles: Sequence[Profile]) -> list[str]:
    names: defaultdict[str, list[str]] = defaultdict(list)
    for each in profiles:
        for caveat in each.caveats:
            names[caveat].append(each.trace_set)
    caveats = [f"{listing(sets)}: {caveat}" for caveat, sets in names.items()]
    if len(caveats) > MOST_LANES:
        more = len(caveats) - MOST_LANES + 1
        caveats[MOST_LANES - 1 :] = [f"The sets' profiles have {more} more such warnings."]
    if unchecked := [p.trace_set for p in profiles if p.stage_match and not p.stage_match.total]:
        caveats.append(f"No gold checks the run on {listing(unchecked)}.")
    if any(each.run for each in profiles):
        caveats.append("A difference may come from the run's errors, which the intervals ignore.")
    return caveats


def _verdict(comparisons: Sequence[Comparison]) -> str:
    def side(each: Comparison) -> str:
        if isinstance(gap := each.accuracy, Estimate) and each.clear:
            return "More accurate than" if gap.value > 0 else "Less accurate than"
        return "Not clearly different from"

    return " ".join(
        f"{words} {own[0].baseline}: {listing([each.trace_set for each in own])}."
        for words, own in sorted(grouped(comparisons, side).items())
    )


def _cases(profiles: Sequence[Profile]) -> ReportTable:
    parts = [{"counted": p.placed, "in accuracy only": p.untraced, **p.left_out} for p in profiles]
    names = dict.fromkeys(name for each in parts for name in each)
    shown = [name for name in names if any(each.get(name) for each in parts)]
    rows = [
        Row(profile.trace_set, [*(Count(own.get(n, 0)) for n in shown), Count(sum(own.values()))])
        for profile, own in zip(profiles, parts, strict=True)
    ]
    columns = [*(name.capitalize() for name in shown), "All"]
    return ReportTable("cases", "The cases of each set", "", "Trace set", columns, rows)


def _shares(profiles: Sequence[Profile]) -> ReportTable:
    def share(profile: Profile, stage: str) -> Measure:
        none = Share.of(0, profile.placed)
        return Measure.of(profile.by_stage.get(stage, none), cases=cases_of(profile, stage))

    stages = dict.fromkeys(stage for profile in profiles for stage in profile.by_stage)
    table = ReportTable(
        "shares",
        "Outcomes by trace set",
        "Each set on all its own questions, which may differ from set to set.",
        "Stage",
        [profile.trace_set for profile in profiles],
        [Row(name_of(stage), [share(each, stage) for each in profiles], stage) for stage in stages],
        plotted=range(len(profiles)),
    )
    return table if len(profiles) <= MOST_LANES else table.turned("Trace set")


def _accuracy(pairs: Sequence[SetPair]) -> ReportTable:
    rows = [
        Row(
            _label(pair),
            [
                Measure.of(pair.accuracy.first),
                Measure.of(pair.accuracy.second),
                *_changes(pair),
                p_text(pair.accuracy.adjusted_p),
                Measure(pair.accuracy.difference, Unit.POINTS),
            ],
        )
        for pair in pairs
    ]
    return ReportTable(
        "accuracy",
        "QA accuracy on shared questions",
        "Moved cases fail in both sets, at different stages. McNemar's exact test, with Holm's "
        "adjustment over the rows; the intervals are not adjusted.",
        "From → to",
        ["From", "To", "Fixed", "Broken", "Moved", "p", "Difference (points)"],
        rows,
        plotted=(6,),
    )


def _changes(pair: SetPair) -> list[Cell]:
    both = Selection(in_set=pair.second, against=pair.first, by_run=bool(pair.run))
    return [
        Count(count, both.model_copy(update={"change": change}) if count else None)
        for change, count in pair.changes.items()
    ]


def _losses(
    title: str, heading: str, changes: Mapping[str, Mapping[str, Statistic]]
) -> ReportTable:
    stages = with_undetermined(FAILURE_STAGES, set(chain(*changes.values())))
    caption = (
        "In percentage points. Below zero, the set loses fewer questions at that stage than the "
        "baseline; a later stage may lose more simply because more questions reach it."
    )
    if UNDETERMINED in stages:
        caption += " The intervals allow for undetermined failures, which may belong to any stage."
    rows = [
        Row(name, [Measure(own[stage], Unit.POINTS) if stage in own else "" for stage in stages])
        for name, own in changes.items()
    ]
    plotted = range(len(stages)) if len(rows) <= 2 * MOST_LANES else ()
    return ReportTable("stages", title, caption, heading, list(map(name_of, stages)), rows, plotted)


def _setups(setups: Mapping[str, Sequence[str]]) -> ReportTable | None:
    known = [any(column) for column in zip(*setups.values(), strict=True)]
    rows = [Row(name, list(compress(setup, known))) for name, setup in setups.items()]
    columns = list(compress(SETUP_COLUMNS, known))
    return ReportTable("setups", "The sets", "", "Trace set", columns, rows) if columns else None


def _label(pair: SetPair) -> str:
    return f"{pair.first} → {pair.second}"
