"""Runs side by side."""

from collections.abc import Sequence

from diagnostics.core.llm.prices import money
from diagnostics.core.report.sections.cells import Cell, Count, Measure, Unit, p_text
from diagnostics.core.report.sections.evaluation import SCORE_COLUMNS, score_row
from diagnostics.core.report.sections.layout import ReportTable, Row, Section
from diagnostics.core.report.statistics.cases import Selection
from diagnostics.core.report.statistics.comparisons import RunEntry, RunPair
from diagnostics.core.report.statistics.intervals import Paired


def runs_section(
    runs: Sequence[RunEntry], pairs: Sequence[RunPair], gold: str, caveats: Sequence[str]
) -> Section:
    scores = ReportTable(
        "runs",
        "Each run on its own cases",
        "These rows may rest on different cases." if pairs else "",
        "Run",
        SCORE_COLUMNS,
        [score_row(run.name, run) for run in runs],
        plotted=(0, 1),
    )
    tables = [scores] if any(run.correctness_match.total for run in runs) else []
    if pairs:
        overall = {each.second: each.stage_match for each in pairs}
        failures = {each.second: each.failure_stage_match for each in pairs}
        tables[:0] = [
            _paired("paired", "Stage Match", pairs[0].first, overall),
            _paired("paired-failures", "Failure Stage Match", pairs[0].first, failures),
        ]
        tables.append(_disagreements(pairs))
    tables = [table for table in (*tables, _costs(runs)) if table.rows]
    return Section("runs", "Runs", f"each run against {gold}", caveats=caveats, tables=tables)


def _disagreements(pairs: Sequence[RunPair]) -> ReportTable:
    return ReportTable(
        "disagreements",
        f"Right or wrong, unlike {pairs[0].first}",
        "Of the cases that both runs scored, with or without gold. The review queue can send "
        "these to the experts first.",
        "Run",
        ["Disagree"],
        [
            Row(each.second, [Measure.of(each.disagree, cases=Selection(unlike=each.second))])
            for each in pairs
            if each.disagree.total
        ],
        plotted=(0,),
    )


def _paired(key: str, measure: str, reference: str, pairs: dict[str, Paired]) -> ReportTable:
    rows = [
        Row(
            name,
            [
                Measure.of(pair.second),
                Measure.of(pair.first),
                Count(pair.only_second),
                Count(pair.only_first),
                p_text(pair.adjusted_p),
                Measure(pair.difference, Unit.POINTS),
            ],
        )
        for name, pair in pairs.items()
        if pair.first.total
    ]
    return ReportTable(
        key,
        f"{measure} against {reference}",
        "On the cases with gold that both runs scored. McNemar's exact test, with Holm's "
        "adjustment over the rows; the intervals are not adjusted.",
        "Run",
        ["This run", f"Run {reference}", "Gained", "Lost", "p", "Difference (points)"],
        rows,
        plotted=(5,),
    )


def _costs(runs: Sequence[RunEntry]) -> ReportTable:
    return ReportTable(
        "costs",
        "Calls and cost",
        "Over the whole run. Calls include replies reused from earlier runs, which cost nothing.",
        "Run",
        ["Verdicts", "Calls", "Calls a case", "Cost"],
        [Row(run.name, [Count(run.verdicts), *_spending(run)]) for run in runs],
    )


def _spending(run: RunEntry) -> list[Cell]:
    if run.calls is None:
        return ["not recorded"] * 3
    return [
        Count(run.calls),
        f"{run.calls / run.verdicts:.2f}" if run.verdicts else "undefined",
        "no prices set" if run.cost is None and run.calls else money(run.cost or 0),
    ]
