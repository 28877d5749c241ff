"""The native format: each record is a `CaseRecord`."""

from annotations.core.importing.dialogues.questions import category_name, reference
from annotations.core.importing.files import Item, parse
from annotations.core.importing.traces.failures import with_failure_noted
from annotations.core.importing.traces.format import Fields, Format
from annotations.core.importing.traces.results.finding import flatten
from annotations.core.importing.traces.results.names import (
    field_of,
    is_like_a_verdict,
    is_retrieval,
)
from annotations.core.records import CaseRecord

REQUIRED = {"id", "question", "reference_answer", "response"}
ONLY_OURS = {"trace", "setup", "biased_answer", "trap_answer", "whole_store"}


def matches(fields: Fields) -> bool:
    """One that adds a harness's own fields to our four is left to the reader of results."""
    foreign = flatten({n: fields[n] for n in fields.keys() - CaseRecord.model_fields.keys()})
    if "question" in fields and not fields.keys().isdisjoint(ONLY_OURS):
        renamed = "reference_answer" in map(field_of, foreign)
        return "reference_answer" in fields or ("id" in fields and not renamed)
    return fields.keys() >= REQUIRED and not any(
        field_of(path) or is_retrieval(path) or is_like_a_verdict(path) for path in foreign
    )


def completed(case: CaseRecord) -> CaseRecord:
    """The case with its category named and, unless it says so itself, what is expected."""
    case = with_failure_noted(case)
    category = category_name(case.category)
    expected = case.expected
    if "expected" not in case.model_fields_set:
        expected = reference(case.reference_answer, category, question_id=case.question_id)[
            "expected"
        ]
    if (category, expected) == (case.category, case.expected):
        return case
    return case.model_copy(update={"category": category, "expected": expected})


def read(item: Item) -> CaseRecord:
    return completed(parse(CaseRecord, item))


NATIVE = Format("native traces", matches, read)
