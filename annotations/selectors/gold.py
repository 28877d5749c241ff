"""Gold and labels as rows, in import order. Each table is one query, and so one moment's state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Func, OuterRef, QuerySet, Subquery, Sum, Value
from django.db.models.functions import Concat

from annotations.core.exporting.tables.rows import GoldRow, LabelRow, joined_labels, split_labels
from annotations.core.labelling.settlement import Status
from annotations.core.probes.stance import read_stance
from annotations.core.taxonomy import Outcome
from annotations.models import Case, Label, Study, Tally, TraceSet

CASE_COLUMNS = ("public_id", "source_key", "category", "question", "reference_answer", "response")
OUTCOME_CELLS = {
    each.value: (None if each.stage is None else each.stage.value, each.value, each.full_name)
    for each in Outcome
}


@dataclass(frozen=True)
class GoldProgress:
    """Cases by status."""

    open: int = 0
    disputed: int = 0
    gold: int = 0

    @property
    def total(self) -> int:
        return self.without_gold + self.gold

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
    totals = tallies.aggregate(*(Sum(status.value) for status in Status))
    return GoldProgress(**{status.value: totals[f"{status}__sum"] or 0 for status in Status})


def gold_rows(study: Study, trace_set: TraceSet | None = None) -> Iterator[GoldRow]:
    pair = Concat("annotator__username", Value(":"), "blind_outcome")
    blind = Label.objects.filter(case=OuterRef("pk")).alias(pair=pair)
    joined = (
        cases_in(study, trace_set)
        .filter(gold__isnull=False)
        .order_by("pk")
        .values_list(
            "trace_set__name",
            *CASE_COLUMNS,
            Subquery(blind.values(joined=_Joined("pair"))),
            "gold__outcome",
            "gold__resolution",
            "gold__decision__adjudicator__username",
            "gold__decision__rationale",
            "gold__flags",
            "gold__unjudgeable_reason",
            "gold__guideline_version",
            "gold__decided_at",
            *_probe_columns(study, "gold__"),
        )
    )
    for row in joined.iterator():
        case, (pairs, *gold), probe = row[:7], row[7:16], row[16:]
        outcome, resolution, adjudicator, rationale, flags, reason, version, at = gold
        labels = joined_labels(split_labels(pairs or ""))
        grounds = (resolution, labels, adjudicator or "", rationale or "")
        remarks = ("|".join(flags), reason, version, _timestamp(at), *_probe_cells(case, probe, 3))
        yield GoldRow.from_cells((study.slug, *case, *OUTCOME_CELLS[outcome], *grounds, *remarks))


def label_rows(study: Study, trace_set: TraceSet | None = None) -> Iterator[LabelRow]:
    joined = (
        cases_in(study, trace_set)
        .filter(labels__isnull=False)
        .order_by("pk", "labels__pk")
        .values_list(
            "trace_set__name",
            *CASE_COLUMNS,
            "labels__outcome",
            "labels__annotator__username",
            "labels__blind_outcome",
            "labels__note",
            "labels__confidence",
            "labels__aids",
            "labels__seconds",
            "labels__flags",
            "labels__unjudgeable_reason",
            "labels__guideline_version",
            "labels__labelled_at",
            *_probe_columns(study, "labels__", "labels__blind_"),
        )
    )
    for row in joined.iterator():
        case, (outcome, *label, flags, reason, version, at) = row[:7], row[7:18]
        remarks = (
            "|".join(flags),
            reason,
            version,
            _timestamp(at),
            *_probe_cells(case, row[18:], 5),
        )
        yield LabelRow.from_cells((study.slug, *case, *OUTCOME_CELLS[outcome], *label, *remarks))


def _probe_columns(study: Study, *prefixes: str) -> list[str]:
    marks = [prefix + column for prefix in prefixes for column in ("stance", "factors")]
    return ["biased_answer", *marks] if study.has_probes else []


def _probe_cells(case: Sequence[str], probe: Sequence[Any], width: int) -> list[str]:
    """From the values of `_probe_columns`. An evident stance counts as marked."""
    if not probe or not probe[0]:
        return [""] * width
    (biased, *marks), (question, reference, response) = probe, case[-3:]
    evident = read_stance(question, reference, biased, response)
    cells = [biased]
    for stance, factors in zip(marks[::2], marks[1::2], strict=True):
        cells += [str(evident or stance), "|".join(factors)]
    return cells


def _timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")
