"""Trace sets side by side."""

from collections.abc import Mapping, Sequence
from itertools import compress

from diagnostics.core.report.sections.cells import Cell, Count, Measure, Unit, name_of, p_text
from diagnostics.core.report.sections.layout import ReportTable, Row, Section, basis_name
from diagnostics.core.report.sections.profiles import cases_of
from diagnostics.core.report.statistics.cases import FAILURE_STAGES, UNDETERMINED, Selection
from diagnostics.core.report.statistics.comparisons import SetPair
from diagnostics.core.report.statistics.profiles import Profile
from diagnostics.core.report.statistics.shares import Share

SETUP_COLUMNS = ("System", "Base model", "Dataset")


def sets_section(
    profiles: Sequence[Profile],
    pairs: Sequence[SetPair],
    setups: Mapping[str, Sequence[str]],
    gold: str,
) -> Section:
    """Of profiles that all rest on the same thing: gold is never set against a run's verdicts."""
    run = profiles[0].run
    tables = [_shares(profiles), *([_accuracy(pairs), _stages(pairs)] if pairs else [])]
    if described := _setups({each.trace_set: setups[each.trace_set] for each in profiles}):
        tables.append(described)
    caveats = [f"{each.trace_set}: {caveat}" for each in profiles for caveat in each.caveats]
    unchecked = [
        each.trace_set for each in profiles if each.stage_match and not each.stage_match.total
    ]
    if unchecked:
        caveats.append(f"No gold checks the run on {', '.join(unchecked)}.")
    if run:
        caveats.append("A difference may come from the run's errors, which the intervals ignore.")
    return Section(
        "run" if run else "gold",
        f"Trace sets, by {f'run {run}' if run else 'gold'}",
        basis_name(run, gold),
        summary="" if pairs else "These sets share no question, so nothing can be paired.",
        caveats=caveats,
        tables=tables,
    )


def _shares(profiles: Sequence[Profile]) -> ReportTable:
    def share(profile: Profile, stage: str) -> Measure:
        none = Share.of(0, profile.accuracy.total)
        return Measure.of(profile.by_stage.get(stage, none), cases=cases_of(profile, stage))

    stages = dict.fromkeys(stage for profile in profiles for stage in profile.by_stage)
    return ReportTable(
        "shares",
        "Outcomes by trace set",
        "Each set on all its own questions, which may differ from set to set.",
        "Stage",
        [profile.trace_set for profile in profiles],
        [Row(name_of(stage), [share(each, stage) for each in profiles], stage) for stage in stages],
        plotted=range(len(profiles)),
    )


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


def _stages(pairs: Sequence[SetPair]) -> ReportTable:
    stages = FAILURE_STAGES + [UNDETERMINED] * any(UNDETERMINED in p.by_stage for p in pairs)
    rows = [
        Row(
            _label(pair),
            [
                Measure(pair.by_stage[stage].difference, Unit.POINTS)
                if stage in pair.by_stage
                else ""
                for stage in stages
            ],
        )
        for pair in pairs
    ]
    return ReportTable(
        "stages",
        "Change in losses on shared questions",
        "In percentage points. Below zero, the second set loses fewer questions at that stage; "
        "a later stage may lose more simply because more questions reach it.",
        "From → to",
        [name_of(stage) for stage in stages],
        rows,
        plotted=range(len(stages)),
    )


def _setups(setups: Mapping[str, Sequence[str]]) -> ReportTable | None:
    known = [any(column) for column in zip(*setups.values(), strict=True)]
    rows = [Row(name, list(compress(setup, known))) for name, setup in setups.items()]
    columns = list(compress(SETUP_COLUMNS, known))
    return ReportTable("setups", "The sets", "", "Trace set", columns, rows) if columns else None


def _label(pair: SetPair) -> str:
    return f"{pair.first} → {pair.second}"
