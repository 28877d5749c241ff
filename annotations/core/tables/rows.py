"""The columns of the gold and label tables. Scripts rely on them, so new ones go at the end."""

import csv
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from annotations.core.tables.escaping import unescape_formula

LONGEST_CELL = 2**31 - 1


class GoldRow(NamedTuple):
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
    resolution: str
    annotator_labels: str
    adjudicator: str
    rationale: str
    flags: str
    unjudgeable_reason: str
    guideline_version: int | None
    decided_at: str

    @property
    def blind_labels(self) -> list[tuple[str, str]]:
        """Pairs of a name and an outcome."""
        parts = (each.rpartition(":") for each in self.annotator_labels.split("|") if each)
        return [(name, outcome) for name, _, outcome in parts]


class LabelRow(NamedTuple):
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


def joined_labels(blind_labels: Iterable[tuple[str, str]]) -> str:
    return "|".join([f"{name}:{outcome}" for name, outcome in sorted(blind_labels)])


def read_gold_csv(lines: Iterable[str]) -> Iterator[GoldRow]:
    """The rows that a gold CSV of our own was written from."""
    csv.field_size_limit(LONGEST_CELL)
    for cells in csv.DictReader(lines):
        numbers = {name: cells.pop(name) for name in ("stage", "guideline_version")}
        yield GoldRow(
            **{name: unescape_formula(text) for name, text in cells.items()},  # type: ignore[arg-type]
            **{name: int(text) if text else None for name, text in numbers.items()},  # type: ignore[arg-type]
        )
