"""Verdicts as a table. Scripts rely on its columns, so new ones go at the end."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from annotations.core.exporting.rows import ExportedCase
from annotations.models import Study, TraceSet
from annotations.selectors.exports import (
    Export,
    ExportRequest,
    at_one_moment,
    export_table,
    refuse_release,
)
from annotations.selectors.gold import CASE_COLUMNS, OUTCOME_CELLS, named_rows
from diagnostics.models import Verdict


@dataclass(slots=True)
class ExportedVerdict(ExportedCase):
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
    failed_calls: str
    flaw: str


@at_one_moment
def export_verdicts(request: ExportRequest) -> Export:
    refuse_release(request, "verdicts")
    rows = verdict_rows(request.study, request.trace_set)
    return export_table(request, "verdicts", ExportedVerdict, rows)


def verdict_rows(study: Study, trace_set: TraceSet | None = None) -> Iterator[ExportedVerdict]:
    """Run by run, in import order. Where there is no outcome, `label` says why."""
    verdicts = Verdict.objects.filter(run__study=study)
    if trace_set:
        verdicts = verdicts.filter(case__trace_set=trace_set)
    own = ("standing", "confidence", "split", "tie", "trimmed", "reasoning", "citations")
    columns = {
        **{name: f"case__{column}" for name, column in CASE_COLUMNS.items()},
        **{name: name for name in (*own, "stance", "factors", "flaw")},
        "failed_calls": "failures",
        **{"label": "outcome", "run": "run__name", "strategy": "run__strategy"},
        **{"judge": "votes__judge", "vote": "votes__outcome", "voted": "votes__standing"},
    }
    rows = named_rows(verdicts.order_by("run_id", "case_id", "votes__position"), columns)
    for _, group in groupby(rows, itemgetter("run", "case_id")):
        votes = []
        for cells in group:
            judge, vote, voted = cells.pop("judge"), cells.pop("vote"), cells.pop("voted")
            votes += [f"{judge}:{vote or voted}"] if judge else []
        label = cells["label"] = cells["label"] or cells["standing"]
        cells |= OUTCOME_CELLS.get(label) or {"stage": None, "label_name": label.capitalize()}
        cells |= {name: "|".join(cells[name]) for name in ("citations", "factors")}
        cells["failed_calls"] = "|".join(cells["failed_calls"] or ())
        yield ExportedVerdict(study=study.slug, votes="|".join(votes), **cells)
