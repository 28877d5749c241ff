"""The native format: each record is a `CaseRecord`."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from annotations.core.errors import BadFile
from annotations.core.importing.dialogues.questions import category_name, reference
from annotations.core.importing.files import Fields, Item, UserFile, json_items, parse
from annotations.core.importing.files.items import Keys
from annotations.core.importing.inputs import Notice
from annotations.core.importing.traces.failures import with_failure_noted
from annotations.core.importing.traces.reruns import Row, replaced_rows, rerun_notice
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


def latest_items(source: UserFile) -> Iterator[Item | BadFile | Notice]:
    """The records, less those whose id was run again later."""
    lists: defaultdict[Keys, list[Row]] = defaultdict(list)
    # The second reading meets a fault again, after the sound records that come before it.
    with suppress(BadFile):
        for number, item in enumerate(json_items(source.quietly())):
            if isinstance(item, Item) and "id" in item.fields:
                get = item.fields.get
                question = hash(f"{get('question') or ''}{get('key') or ''}")
                row = Row(
                    number, str(get("id")), question, hash(str(get("setup"))), bool(get("response"))
                )
                lists[(item.key or "",)].append(row)
    return _without(replaced_rows(lists), source)


def _without(replaced: Collection[int], source: UserFile) -> Iterator[Item | BadFile | Notice]:
    yield from (item for number, item in enumerate(json_items(source)) if number not in replaced)
    if replaced:
        yield Notice(source.name, "", rerun_notice(len(replaced)))
