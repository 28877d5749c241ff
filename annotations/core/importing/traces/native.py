"""The native format: each record is a `CaseRecord`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from textwrap import shorten

from pydantic import ValidationError

from annotations.core.errors import BadFile
from annotations.core.importing.dialogues.entries import reference
from annotations.core.importing.files import Fields, Item, UserFile, json_items, parse
from annotations.core.importing.files.items import Keys
from annotations.core.importing.inputs import Notice
from annotations.core.importing.traces.conversations import is_log, with_found_evidence
from annotations.core.importing.traces.failures import with_failure_noted
from annotations.core.importing.traces.reruns import Row, replaced_rows, rerun_notice
from annotations.core.importing.traces.results.finding import flatten
from annotations.core.importing.traces.results.judges import yes_or_no
from annotations.core.importing.traces.results.names import (
    HINTS_AT_A_VERDICT,
    field_of,
    is_retrieval,
    may_be_mapped,
)
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Trace

REQUIRED = {"id", "question", "reference_answer", "response"}
BARE = {*REQUIRED, "category", "error"}
"""A harness's row can look so where its judge was not called, so later rows decide."""
ONLY_OURS = {"trace", "setup", "biased_answer", "trap_answer", "whole_store"}
READ_ELSEWHERE = {"zep", "graphiti", "mem0", "schema_version"}
RECORDS_SEARCHED = 100
"""For ignored fields at any depth. A later record is searched if it has a new field at its top."""


def matches(fields: Fields) -> bool:
    """One that adds a harness's own fields to our four is left to the reader of results."""
    if "question" not in fields:
        return False
    # Harnesses keep verdicts and categories in their `metadata`.
    ours = CaseRecord.model_fields.keys() - {"metadata", "rubric"}
    foreign = flatten({name: fields[name] for name in fields.keys() - ours})
    if fields.get("needs") or fields.get("avoid"):
        return "reference_answer" not in map(field_of, foreign)
    if not fields.keys().isdisjoint(ONLY_OURS):
        renamed = "reference_answer" in map(field_of, foreign)
        return "reference_answer" in fields or ("id" in fields and not renamed)
    doubtful = "expected" not in fields and any(
        may_be_mapped(path) or HINTS_AT_A_VERDICT.search(path) or yes_or_no(value) is not None
        for path, value in foreign.items()
    )
    named = any(field_of(path) or is_retrieval(path) for path in foreign)
    other_dialogue = fields.get("dialogue") and not is_log(fields)
    return fields.keys() >= REQUIRED and not (named or doubtful or other_dialogue)


def completed(case: CaseRecord) -> CaseRecord:
    """The case with its category named and, unless it says so itself, what is expected."""
    case = with_found_evidence(with_failure_noted(case))
    usual = reference(case.reference_answer, case.category, case.question_id)
    category = usual["category"]
    expected = case.expected if "expected" in case.model_fields_set else usual["expected"]
    if (category, expected) == (case.category, case.expected):
        return case
    return case.model_copy(update={"category": category, "expected": expected})


def read(item: Item) -> CaseRecord:
    return completed(parse(CaseRecord, _with_defaults(item)))


def _with_defaults(item: Item) -> Item:
    """A complaint needs no id and no reference answer, and may keep its log's `messages`."""
    if not (item.fields.get("needs") or item.fields.get("avoid")):
        return item
    given = {name: value for name, value in item.fields.items() if value is not None}
    key = f"{(item.key or Path(item.file).stem)[:150]}-{item.position + 1}"
    defaults = {"id": key, "reference_answer": "", "dialogue": given.pop("messages", ())}
    return item._replace(value=defaults | given)


def traced(case: CaseRecord, system: str, trace: Trace) -> CaseRecord:
    """The case with a trace that was made of this memory system's own objects."""
    setup = case.setup or Setup()
    setup = setup.model_copy(update={"system": setup.system or system})
    return case.model_copy(update={"setup": setup, "trace": trace})


def latest_items(source: UserFile) -> Iterator[Item | BadFile | Notice]:
    """The records, less those whose id was run again later."""
    lists: defaultdict[Keys, list[Row]] = defaultdict(list)
    seen, ignored = set[str](), set[str]()
    # The second reading meets a fault again, after the sound records that come before it.
    with suppress(BadFile):
        for number, item in enumerate(json_items(source.quietly())):
            if isinstance(item, Item) and "id" in (item := _with_defaults(item)).fields:
                if number < RECORDS_SEARCHED or item.fields.keys() - seen:
                    seen.update(item.fields)
                    ignored |= _ignored_fields(item.fields) - READ_ELSEWHERE
                get = item.fields.get
                key, question = str(get("id")), hash(f"{get('question') or ''}{get('key') or ''}")
                setup, answered = hash(str(get("setup"))), bool(get("response"))
                stub = not (answered or get("error"))
                lists[(item.key or "",)].append(Row(number, key, question, setup, answered, stub))
    replaced = replaced_rows(lists)
    yield from (item for number, item in enumerate(json_items(source)) if number not in replaced)
    if replaced:
        yield Notice(source.name, "", rerun_notice(len(replaced)))
    if ignored:
        names = shorten(", ".join(sorted(ignored)), 300, placeholder=" …")
        advice = "To keep values of your own, put them under `metadata`."
        yield Notice(source.name, "", f"these fields were ignored: {names}. {advice}")


def _ignored_fields(fields: Fields) -> set[str]:
    try:
        CaseRecord.model_validate({**fields, "dialogue": ()}, extra="forbid")
    except ValidationError as error:
        extra = (each["loc"] for each in error.errors() if each["type"] == "extra_forbidden")
        return {".".join(step for step in path if isinstance(step, str)) for path in extra}
    return set()
