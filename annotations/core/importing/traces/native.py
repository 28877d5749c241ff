"""The native format: each record is a `CaseRecord`."""

from annotations.core.importing.files import Item, parse
from annotations.core.importing.traces.format import Fields, Format
from annotations.core.importing.traces.questions import category_name, reference
from annotations.core.records import CaseRecord


def matches(fields: Fields) -> bool:
    return "reference_answer" in fields or (
        {"id", "question"} <= fields.keys() and not {"answer", "category"} <= fields.keys()
    )


def completed(case: CaseRecord) -> CaseRecord:
    """The case with its category named and, unless it says so itself, what is expected."""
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
