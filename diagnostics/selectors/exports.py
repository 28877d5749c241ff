"""Verdicts as a table. Scripts rely on its columns, so new ones go at the end."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from annotations.core.exporting.tables.rows import CaseRow
from annotations.models import Study, TraceSet
from annotations.selectors.exports import Export, ExportRequest, export_table, refuse_release
from annotations.selectors.gold import CASE_COLUMNS, OUTCOME_CELLS
from annotations.selectors.snapshot import wait_for_change
from diagnostics.models import Verdict


@dataclass(slots=True)
class VerdictRow(CaseRow):
    run: str
    strategy: str
    standing: str
    confidence: float | None
    split: bool
    tie: bool
    trimmed: bool
    reasoning: str
    citations: str
    votes: str
    biased_answer: str
    stance: str
    factors: str


def export_verdicts(request: ExportRequest) -> Export:
    refuse_release(request, "verdicts")
    wait_for_change(request.study)
    rows = verdict_rows(request.study, request.trace_set)
    return export_table(request, "verdicts", VerdictRow, rows)


def verdict_rows(study: Study, trace_set: TraceSet | None = None) -> Iterator[VerdictRow]:
    """Run by run, in import order. Where there is no outcome, `label` says why."""
    verdicts = Verdict.objects.filter(run__study=study)
    if trace_set:
        verdicts = verdicts.filter(case__trace_set=trace_set)
    joined = verdicts.order_by("run_id", "case_id", "votes__position").values_list(
        "pk",
        "votes__judge",
        "votes__outcome",
        "votes__standing",
        "case__trace_set__name",
        *(f"case__{column}" for column in CASE_COLUMNS),
        "outcome",
        "run__name",
        "run__strategy",
        "standing",
        "confidence",
        "split",
        "tie",
        "trimmed",
        "reasoning",
        "citations",
        "case__biased_answer",
        "stance",
        "factors",
    )
    for _, group in groupby(joined.iterator(), itemgetter(0)):
        rows = list(group)
        case, (biased, stance, factors) = rows[0][4:11], rows[0][-3:]
        outcome, run, strategy, standing, *details, citations = rows[0][11:-3]
        label = OUTCOME_CELLS[outcome] if outcome else (None, standing, standing.capitalize())
        votes = "|".join(f"{row[1]}:{row[2] or row[3]}" for row in rows if row[1])
        verdict = (run, strategy, standing, *details, "|".join(citations), votes)
        yield VerdictRow.from_cells(
            (study.slug, *case, *label, *verdict, biased, stance, "|".join(factors))
        )
