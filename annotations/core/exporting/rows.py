"""The columns of the exported tables. Scripts rely on them, so new ones go at the end."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from typing import Any, Self

from annotations.core.exporting.tables import Table, unescape_formula

PROBE_COLUMNS = {"biased_answer", "stance", "factors", "blind_stance", "blind_factors"}
LONGEST_CELL = 2**31 - 1


@dataclass(slots=True)
class ExportedCase:
    """The columns that every table starts with."""

    study: str
    trace_set: str
    case_id: str
    source_key: str
    category: str
    question: str
    reference_answer: str
    response: str
    stage: int | None
    label: str
    label_name: str


@dataclass(slots=True)
class ExportedGold(ExportedCase):
    resolution: str
    annotator_labels: str
    adjudicator: str
    rationale: str
    flags: str
    unjudgeable_reason: str
    guideline_version: int | None
    decided_at: str
    biased_answer: str = ""
    stance: str = ""
    factors: str = ""
    tags: str = ""

    @property
    def blind_labels(self) -> list[tuple[str, str]]:
        return split_labels(self.annotator_labels)

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(
            self,
            annotator_labels=joined_labels((names[who], what) for who, what in self.blind_labels),
            adjudicator=self.adjudicator and names[self.adjudicator],
        )


@dataclass(slots=True)
class ExportedLabel(ExportedCase):
    annotator: str
    blind_label: str
    note: str
    confidence: str
    aids: bool | None
    seconds: float | None
    flags: str
    unjudgeable_reason: str
    guideline_version: int | None
    labelled_at: str
    biased_answer: str = ""
    stance: str = ""
    factors: str = ""
    blind_stance: str = ""
    blind_factors: str = ""
    citations: str = ""
    round: str = ""
    tags: str = ""

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(self, annotator=names[self.annotator])


@dataclass(slots=True)
class ExportedEntry(ExportedCase):
    kind: str
    person: str
    at: str
    text: str
    precedent: str
    imported_from: str
    citations: str = ""
    confidence: str = ""
    flags: str = ""
    unjudgeable_reason: str = ""
    guideline_version: int | None = None
    seconds: float | None = None
    biased_answer: str = ""
    stance: str = ""
    factors: str = ""
    blind: bool | None = None
    check: bool | None = None
    round: str = ""
    tags: str = ""

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(self, person=self.person and names[self.person])


def table_of(
    name: str, kind: type[ExportedCase], rows: Iterable[ExportedCase], *, probes: bool
) -> Table:
    """Only a study with probes gets their columns."""
    columns = [each.name for each in fields(kind) if probes or each.name not in PROBE_COLUMNS]
    return Table(name, columns, map(attrgetter(*columns), rows))


def joined_labels(blind_labels: Iterable[tuple[str, str]]) -> str:
    return "|".join([f"{name}:{outcome}" for name, outcome in sorted(blind_labels)])


def split_labels(joined: str) -> list[tuple[str, str]]:
    """Pairs of a name and an outcome."""
    parts = (each.rpartition(":") for each in joined.split("|") if each)
    return [(name, outcome) for name, _, outcome in parts]


def read_gold_csv(lines: Iterable[str]) -> Iterator[ExportedGold]:
    """The rows that a gold CSV of our own was written from."""
    csv.field_size_limit(LONGEST_CELL)
    records = csv.reader(lines)
    columns = next(records)
    for record in records:
        cells: dict[str, Any] = dict(zip(columns, map(unescape_formula, record), strict=True))
        for number in ("stage", "guideline_version"):
            cells[number] = int(cells[number]) if cells[number] else None
        yield ExportedGold(**cells)
