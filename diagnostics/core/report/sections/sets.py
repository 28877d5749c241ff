"""Trace sets side by side, and the corrected shares of each."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, compress

from annotations.core.batches import by_key
from annotations.core.statistics.estimates import Estimate, Statistic
from diagnostics.core.report.layout import (
    MOST_LANES,
    Cell,
    Count,
    Measure,
    ReportTable,
    Row,
    Section,
    Unit,
    cases_of,
    counted,
    listing,
    name_of,
    p_text,
    stage_row,
)
from diagnostics.core.report.rows import (
    FAILURE_STAGES,
    UNDETERMINED,
    Checker,
    Selection,
    with_undetermined,
)
from diagnostics.core.report.sections.profiles import (
    RUN_ERRORS,
    accuracy_tables,
    basis_name,
    outcome_rows,
)
from diagnostics.core.report.statistics.comparisons import Comparison, SetPair
from diagnostics.core.report.statistics.correction import Correction
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.core.report.statistics.profiles import Profile

SETUP_COLUMNS = ("System", "Base model", "Dataset")


def sets_sections(findings: Findings) -> Iterator[Section]:
    if findings.comparisons:
        yield _against_baseline(findings)
    # Gold is never set against a run's verdicts.
    for run in findings.outcomes_by_source:
        if len(profiles := [each for each in findings.profiles if each.run == run]) > 1:
            yield _side_by_side(findings, profiles, run)


def _against_baseline(findings: Findings) -> Section:
    comparisons, leading = findings.comparisons, findings.leading_profiles
    baseline = findings.baseline
    by_run = any(each.evidence != "gold" for each in comparisons) or any(p.run for p in leading)
    unsure = {each.trace_set for each in comparisons if each.evidence == "run"}
    used = [p for p in findings.profiles if p in leading or (p.run and p.trace_set in unsure)]
    compared = {baseline, *(each.trace_set for each in comparisons)}
    apart = [each.trace_set for each in leading if each.trace_set not in compared]
    unpaired = f" No scored question in common with {baseline}: {listing(apart)}." if apart else ""
    accuracy = _accuracy(baseline, [row for each in comparisons for row in _rows(each)])
    return Section(
        "baseline",
        f"Against {baseline}",
        "the best evidence that each pair has",
        summary=_verdict(comparisons) + unpaired,
        caveats=[*(findings.run_caveats if by_run else ()), *set_caveats(used)],
        tables=[accuracy, _losses(baseline, {c.trace_set: c.by_stage for c in comparisons})],
    )


def by_checker(profiles: Sequence[Profile]) -> dict[Checker, list[Profile]]:
    """The groups whose accuracies may stand side by side."""
    return by_key((each.checked_by, each) for each in profiles if each.accuracy.total)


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
            plotted=(1,),
            across="Share of the set's failures",
        )
        for place, (checker, own) in enumerate(by_checker(profiles).items())
    ]


def _side_by_side(findings: Findings, profiles: Sequence[Profile], run: str | None) -> Section:
    shares, classes = _shares(profiles)
    tables, baseline = [shares], findings.baseline
    if pairs := [pair for pair in findings.baseline_pairs if pair.run == run]:
        changes = {p.second: {k: v.difference for k, v in p.by_stage.items()} for p in pairs}
        tables += [_accuracy(baseline, list(map(_paired, pairs))), _losses(baseline, changes)]
    setups = _setups({each.trace_set: findings.rows.setups[each.trace_set] for each in profiles})
    return Section(
        "run" if run else "gold",
        f"Trace sets, by {f'run {run}' if run else 'gold'}",
        basis_name(profiles[0], findings.gold_name),
        summary="" if pairs else "No set shares a question with the baseline, so none is paired.",
        caveats=[*(findings.run_caveats if run else ()), *set_caveats(profiles)],
        tables=[*tables, *accuracy_tables(profiles), classes, *setups, _cases(profiles)],
    )


def set_caveats(profiles: Sequence[Profile]) -> list[str]:
    names = by_key((caveat, each.trace_set) for each in profiles for caveat in each.caveats)
    caveats = [f"{listing(sets)}: {caveat}" for caveat, sets in names.items()]
    if len(caveats) > MOST_LANES:
        more = len(caveats) - MOST_LANES + 1
        caveats[MOST_LANES - 1 :] = [f"The sets' profiles have {more} more such warnings."]
    if unchecked := [p.trace_set for p in profiles if p.stage_match and not p.stage_match.total]:
        caveats.append(f"No gold checks the run on {listing(unchecked)}.")
    if any(each.run for each in profiles):
        caveats.append(RUN_ERRORS)
    return caveats


def _verdict(comparisons: Sequence[Comparison]) -> str:
    def side(each: Comparison) -> str:
        if isinstance(gap := each.accuracy, Estimate) and each.clear:
            return "More accurate than" if gap.value > 0 else "Less accurate than"
        return "Not clearly different from"

    return " ".join(
        f"{words} {own[0].baseline}: {listing([each.trace_set for each in own])}."
        for words, own in sorted(by_key((side(each), each) for each in comparisons).items())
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


def _shares(profiles: Sequence[Profile]) -> tuple[ReportTable, ReportTable]:
    """By stage, and by class."""
    rows = list(outcome_rows([(each, None) for each in profiles]))
    title, sets = "Stages and classes by trace set", [each.trace_set for each in profiles]
    caption = "Each set on all its own questions, which may differ from set to set."
    classes = ReportTable("classes", title, caption, "Outcome", sets, rows)
    rows = [row for row in rows if not row.indented]
    stages = ReportTable("shares", "Outcomes by trace set", caption, "Stage", sets, rows)
    return stages.in_lanes(), classes.shade("Trace set")


def _accuracy(baseline: str, rows: Sequence[Row]) -> ReportTable:
    return ReportTable(
        "accuracy",
        f"QA accuracy against {baseline}",
        "All of a row rests on the same evidence. Gold and runs are paired on shared questions; "
        "moved ones fail in both sets, at different stages. McNemar's test allows for dialogues, "
        "and has Holm's adjustment; the intervals are not adjusted.",
        "Trace set",
        ["Rests on", "Baseline", "This set", "Fixed", "Broken", "Moved", "p", "Change (points)"],
        rows,
        plotted=(7,),
        across="Change in QA accuracy (points)",
    )


def _rows(each: Comparison) -> Iterator[Row]:
    if each.corrected:
        sides, gap = map(Measure, each.corrected), Measure(each.accuracy, Unit.POINTS)
        yield Row(each.trace_set, ["Corrected shares", *sides, "", "", "", "", gap])
    if each.pair:
        yield _paired(each.pair)


def _paired(pair: SetPair) -> Row:
    both = Selection(in_set=pair.second, against=pair.first, by_run=bool(pair.run))
    changes = [
        Count(count, both.model_copy(update={"change": change}) if count else None)
        for change, count in pair.changes.items()
    ]
    accuracy, basis = pair.accuracy, f"Run {pair.run}" if pair.run else "Gold"
    sides = Measure.of(accuracy.first), Measure.of(accuracy.second)
    gap = Measure(accuracy.difference, Unit.POINTS)
    return Row(pair.second, [basis, *sides, *changes, p_text(accuracy.adjusted_p), gap])


def _losses(baseline: str, changes: Mapping[str, Mapping[str, Statistic]]) -> ReportTable:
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
    title, columns = f"Losses against {baseline}", list(map(name_of, stages))
    return ReportTable("stages", title, caption, "Trace set", columns, rows, plotted)


def _setups(setups: Mapping[str, Sequence[str]]) -> list[ReportTable]:
    known = [any(column) for column in zip(*setups.values(), strict=True)]
    rows = [Row(name, list(compress(setup, known))) for name, setup in setups.items()]
    columns = list(compress(SETUP_COLUMNS, known))
    return [ReportTable("setups", "The sets", "", "Trace set", columns, rows)] if columns else []


def corrected_section(correction: Correction, gold: str, caveats: Sequence[str]) -> Section:
    withheld = correction.withheld
    return Section(
        correction.trace_set,
        f"{correction.trace_set}, corrected shares",
        f"run {correction.run} and the random sample in {gold}",
        summary=f"No corrected shares. {withheld}" if withheld else _plan(correction),
        caveats=[*caveats, *_about_sample(correction)],
        advice="The sample grows once this case is labelled:" if correction.ends_at else "",
        examples=[correction.ends_at] if correction.ends_at else [],
        tables=[] if withheld else [_corrected(correction)],
    )


def _plan(correction: Correction) -> str:
    size = f"The random sample is {correction.sample:,} of {correction.population:,} cases."
    aim = f"±{correction.precision:g} points"
    if correction.more_cases is None:
        return f"{size} No number of labels can give {aim} on every stage: only more dialogues can."
    if not correction.more_cases:
        proviso = ", once the disputes are settled" if correction.disputed else ""
        return f"{size} Every interval is within {aim}{proviso}."
    more = counted(correction.more_cases, "more case")
    return f"{size} Labelling about {more} in shuffled order would bring every interval to {aim}."


def _about_sample(correction: Correction) -> Iterator[str]:
    if correction.left_out:
        yield f"Left out, since the queue does not offer them: {', '.join(correction.left_out)}."
    if correction.ends_at:
        yield (
            "The sample ends at the first open case of the shuffle. Gold beyond it is not "
            f"random, and is not used: {counted(correction.outside_sample, 'case')}."
        )
    if correction.withheld:
        return
    if correction.disputed:
        yield (
            f"Sampled and still in dispute: {correction.disputed:,}. The estimates leave them "
            "out, and the intervals are widened to allow for any way of settling them."
        )
    apart = {
        "Sampled and unjudgeable": correction.unjudgeable,
        "Failed, and counted as wrong at no stage": correction.failed,
        "Unscored, and taken as naming no stage": correction.unscored,
    }
    yield from (f"{which}: {count:,}." for which, count in apart.items() if count)


def _corrected(correction: Correction) -> ReportTable:
    rows = []
    for stage, share in correction.by_stage.items():
        estimates = Measure(share.corrected), Measure(share.expert_only), Measure.of(share.raw)
        rows.append(stage_row(stage, *estimates, f"{share.narrower:z.0%}".replace("-", "−")))
    return ReportTable(
        "corrected",
        "Stage shares",
        "Corrected by PPI++, stage by stage, so they need not add up to 100%. The run's raw "
        "intervals ignore its errors.",
        "Stage",
        ["Corrected", "Experts only", "Run, raw", "Narrower than experts only"],
        rows,
        plotted=(0, 1, 2),
    )
