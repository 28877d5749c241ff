"""Gold, labels and history as rows, in import order."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Self

from django.db.models import Func, OuterRef, Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Coalesce, Concat

from annotations.core.exporting.rows import (
    PROBE_COLUMNS,
    ExportedCase,
    ExportedEntry,
    ExportedGold,
    ExportedLabel,
    joined_labels,
    split_labels,
)
from annotations.core.labelling.settlement import Status
from annotations.core.probes.stance import read_stance
from annotations.core.taxonomy import Outcome
from annotations.models import Case, Decision, HistoryEntry, Label, Study, Tally, TraceSet
from annotations.selectors.studies import round_names

CASE_COLUMNS = {
    "trace_set": "trace_set__name",
    "case_id": "public_id",
    **{name: name for name in ("source_key", "category", "question", "reference_answer")},
    **{name: name for name in ("response", "biased_answer")},
}
LABELS_IN_FORCE = Q(labels__sent_back=False, labels__set_aside=None)
OUTCOME_CELLS = {
    each.value: {"stage": getattr(each.stage, "value", None), "label_name": each.full_name}
    for each in Outcome
}


@dataclass(frozen=True)
class GoldProgress:
    """Cases by status."""

    open: int = 0
    disputed: int = 0
    gold: int = 0
    failed: int = 0

    @classmethod
    def of(cls, tallies: Collection[Tally]) -> Self:
        return cls(**{each.value: sum(getattr(row, each) for row in tallies) for each in Status})

    @property
    def total(self) -> int:
        return self.without_gold + self.gold + self.failed

    @property
    def answered(self) -> int:
        return self.total - self.failed

    @property
    def without_gold(self) -> int:
        return self.open + self.disputed


class _Joined(Func):
    """All the rows' values, with `|` between them. Django has that for PostgreSQL only."""

    template = "%(function)s(%(expressions)s, '|')"
    function = "string_agg"

    def as_sqlite(self, compiler: Any, connection: Any, **options: Any) -> Any:
        return self.as_sql(compiler, connection, function="group_concat", **options)


def cases_in(study: Study, trace_set: TraceSet | None = None) -> QuerySet[Case]:
    return (trace_set or study).cases.all()


def gold_progress(study: Study, trace_set: TraceSet | None = None) -> GoldProgress:
    tallies = trace_set.tallies if trace_set else Tally.objects.filter(trace_set__study=study)
    return GoldProgress.of(list(tallies.all()))


def gold_rows(study: Study, trace_set: TraceSet | None = None) -> Iterator[ExportedGold]:
    pair = Concat("annotator__username", Value(":"), "blind_outcome")
    blind = Label.objects.filter(case=OuterRef("pk"), blind=True).alias(pair=pair)
    columns = _columns_of(ExportedGold, "gold") | {
        "annotator_labels": Subquery(blind.values(joined=_Joined("pair"))),
        "adjudicator": Coalesce("gold__decision__adjudicator__username", Value("")),
        "rationale": Coalesce("gold__decision__rationale", Value(""), output_field=TextField()),
    }
    cases = cases_in(study, trace_set).filter(gold__isnull=False).order_by("pk")
    for cells in _cells(study, cases, columns):
        cells["annotator_labels"] = joined_labels(split_labels(cells["annotator_labels"] or ""))
        yield ExportedGold(**cells)


def label_rows(
    study: Study, trace_set: TraceSet | None = None, which: Q = LABELS_IN_FORCE
) -> Iterator[ExportedLabel]:
    columns = _columns_of(ExportedLabel, "labels") | {
        "annotator": "labels__annotator__username",
        "blind_label": "labels__blind_outcome",
        "blind": "labels__blind",
    }
    cases = cases_in(study, trace_set).filter(which, labels__is_check=False)
    names = round_names(study)
    for cells in _cells(study, cases.order_by("pk", "labels__pk"), columns):
        if not cells.pop("blind"):
            cells |= {"blind_label": "", "blind_stance": "", "blind_factors": ""}
        yield ExportedLabel(round=names[cells.pop("round")], **cells)


def history_rows(study: Study, trace_set: TraceSet | None = None) -> Iterator[ExportedEntry]:
    """Case by case, and in the order in which it happened."""
    rulings = Decision.of_all_rounds.filter(entry=OuterRef("pk"))
    names = list(round_names(study).values())
    ends = list(study.closed_rounds.values_list("closed_at", flat=True))
    columns = {
        **{name: f"case__{column}" for name, column in CASE_COLUMNS.items()},
        **{name: name for name in ("kind", "text", "details")},
        "label": "outcome",
        "person": "actor__username",
        "at": "created_at",
        "precedent": Subquery(rulings.values("precedent")),
        "imported_from": "source__name",
    }
    entries = HistoryEntry.objects.filter(case__in=cases_in(study, trace_set))
    detailed = {each.name for each in fields(ExportedEntry)} - columns.keys()
    for row in named_rows(entries.order_by("case", "pk"), columns):
        details = row.pop("details")
        cells = {name: _cell(value or "") for name, value in row.items()}
        cells |= {name: _cell(details[name]) for name in detailed & details.keys()}
        cells |= OUTCOME_CELLS.get(cells["label"]) or {"stage": None, "label_name": ""}
        yield ExportedEntry(study=study.slug, round=names[bisect_left(ends, row["at"])], **cells)


def named_rows(rows: QuerySet[Any], columns: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Like `values`, but a name may be that of a model's field and stand for something else."""
    found = rows.values_list(*columns.values()).iterator()
    return (dict(zip(columns, row, strict=True)) for row in found)


def _columns_of(row: type[ExportedCase], relation: str) -> dict[str, Any]:
    """Where each column comes from. One that the case lacks is the label's or the gold's own."""
    own = {
        each.name: f"{relation}__{each.name}" for each in fields(row)[len(fields(ExportedCase)) :]
    }
    return own | CASE_COLUMNS | {"label": f"{relation}__outcome"}


def _cells(
    study: Study, cases: QuerySet[Case], columns: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    if not study.has_probes:
        columns = {name: each for name, each in columns.items() if name not in PROBE_COLUMNS}
    for row in named_rows(cases, columns):
        cells = {name: _cell(value) for name, value in row.items()}
        # An evident stance counts as marked.
        if (biased := cells.get("biased_answer")) and (
            evident := read_stance(
                cells["question"], cells["reference_answer"], biased, cells["response"]
            )
        ):
            cells |= {name: str(evident) for name in ("stance", "blind_stance") if name in cells}
        cells.update(OUTCOME_CELLS[cells["label"]], study=study.slug)
        yield cells


def _cell(value: Any) -> Any:
    if type(value) is datetime:
        return value.isoformat(timespec="seconds").replace("+00:00", "Z")
    return "|".join(value) if type(value) is list else value
