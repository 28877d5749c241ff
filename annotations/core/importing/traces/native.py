"""The native format: each record is a `CaseRecord`, and may bring its own conversation."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from heapq import nlargest
from itertools import chain, islice
from pathlib import Path
from textwrap import shorten

from pydantic import ValidationError

from annotations.core.errors import BadFile
from annotations.core.facts.fact import Fact
from annotations.core.facts.reference import read_reference
from annotations.core.facts.search import ENOUGH
from annotations.core.importing.dialogues.entries import reference
from annotations.core.importing.files import Fields, Item, UserFile, json_items, parse
from annotations.core.importing.files.items import Keys, first_fields
from annotations.core.importing.files.sheets import is_json
from annotations.core.importing.inputs import Notice
from annotations.core.importing.traces.failures import with_failure_noted
from annotations.core.importing.traces.reruns import Row, replaced_rows, rerun_notice
from annotations.core.importing.traces.results.finding import flatten
from annotations.core.importing.traces.results.judges import yes_or_no
from annotations.core.importing.traces.results.names import (
    ANSWER,
    HINTS_AT_A_VERDICT,
    field_of,
    is_retrieval,
    may_be_mapped,
)
from annotations.core.records import CaseRecord, Setup
from annotations.core.same_question import wording
from annotations.core.trace import Message, Speaking, Trace, Turn

CONVERSATIONS = "Conversations"
"""What `capture` calls a dataset of them."""
_ONLY_MESSAGES = (
    "it has messages, but does not say what went wrong. Beside `messages` or `dialogue`, add "
    "`question` (what was asked), `response` (what the agent said) and `needs` (what it had to "
    'remember). For example: {"question": "What am I allergic to?", "response": "I do not know.", '
    '"needs": ["peanut allergy"], "dialogue": [{"role": "user", "content": "I have a peanut '
    'allergy."}]}'
)
_OPENING_ID = re.compile(rb'\{"id": ?(?:"([^"\\]+)"|(\d+)),')
_MOST_TURNS = 5
"""For each fact. A long dialogue may repeat one very often."""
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
    replaced = {} if _opens_each_line_with_another_id(source) else _run_again(source)
    seen, ignored = set[str](), set[str]()
    for number, item in enumerate(json_items(source)):
        fields = _with_defaults(item).fields if isinstance(item, Item) else {}
        if "id" in fields and (number < RECORDS_SEARCHED or fields.keys() - seen):
            seen.update(fields)
            ignored |= _ignored_fields(fields) - READ_ELSEWHERE
        if number not in replaced:
            yield item
    if replaced:
        yield Notice(source.name, "", rerun_notice(len(replaced)))
    if ignored:
        names = shorten(", ".join(sorted(ignored)), 300, placeholder=" …")
        advice = "To keep values of your own, put them under `metadata`."
        yield Notice(source.name, "", f"these fields were ignored: {names}. {advice}")


def _opens_each_line_with_another_id(source: UserFile) -> bool:
    """Most files do, which rules out a rerun without parsing them twice."""
    ids, start = set[bytes](), b""
    with suppress(BadFile):
        for chunk in chain(source.quietly().chunks(), [b"\n"]):
            *lines, rest = (start + chunk).replace(b"\r", b"\n").split(b"\n")
            start = rest[:1000]
            for found in map(_OPENING_ID.match, filter(None, lines)):
                if not found or (key := found[1] or found[2]) in ids:
                    return False
                ids.add(key)
        # An envelope may open with an id as well.
        return any(each.place == "line 1" for each in islice(json_items(source.ahead()), 1))
    return False


def _run_again(source: UserFile) -> dict[int, int]:
    lists: defaultdict[Keys, list[Row]] = defaultdict(list)
    # The second reading meets a fault again, after the sound records that come before it.
    with suppress(BadFile):
        for number, item in enumerate(json_items(source.quietly())):
            if isinstance(item, Item) and "id" in (fields := _with_defaults(item).fields):
                get = fields.get
                key, question = str(get("id")), hash(f"{get('question') or ''}{get('key') or ''}")
                setup, answered = hash(str(get("setup"))), bool(get("response"))
                stub = not (answered or get("error"))
                lists[(item.key or "",)].append(Row(number, key, question, setup, answered, stub))
    return replaced_rows(lists)


def _ignored_fields(fields: Fields) -> set[str]:
    try:
        CaseRecord.model_validate({**fields, "dialogue": ()}, extra="forbid")
    except ValidationError as error:
        extra = (each["loc"] for each in error.errors() if each["type"] == "extra_forbidden")
        return {".".join(step for step in path if isinstance(step, str)) for path in extra}
    return set()


def is_log(fields: Fields) -> bool:
    """Whether a record is a message, or holds a list of them."""
    lists = (each for each in fields.values() if isinstance(each, list) and each)
    firsts = [fields, *(each[0] for each in lists)]
    return any(isinstance(each, dict) and {"role", "content"} <= each.keys() for each in firsts)


def refuse_bare_log(source: UserFile) -> None:
    fields = first_fields(source) if is_json(source) else {}
    named = {*fields, *map(field_of, fields)}
    if is_log(fields) and named.isdisjoint({"needs", "avoid", "reference_answer", ANSWER}):
        raise source.bad(_ONLY_MESSAGES)


def turns_of(messages: Sequence[Message]) -> Iterator[Turn]:
    """Only what the user and the assistant said to each other has a role."""
    for number, message in enumerate(messages, 1):
        extra = message.model_extra or {}
        content = message.content or extra.get("text") or extra.get("refusal") or []
        text = "\n".join(map(_words, content if isinstance(content, list) else [content]))
        spoken = message.role in list(Speaking) and text.strip()
        yield Turn(
            id=str(extra.get("id") or f"t{number}"),
            text=text or str(extra.get("tool_calls") or extra.get("function_call") or ""),
            speaker=(message.name or "") if spoken else f"{message.role} {message.name or ''}",
            role=Speaking(message.role) if spoken else None,
            timestamp=message.timestamp,
        )


def _words(part: object) -> str:
    if not isinstance(part, dict):
        return str(part)
    return str(part.get("text", part.get("refusal", f"[{part.get('type', 'attachment')}]")))


def earlier_turns(case: CaseRecord) -> list[Turn]:
    """What a memory could have read. A log often goes on to the question and the response."""
    turns = [turn for turn in turns_of(case.dialogue) if turn.role]
    said = [wording(turn.text or "") for turn in turns]
    last = max((n for n, turn in enumerate(turns) if turn.role is Speaking.USER), default=0)
    question, response = wording(case.question), wording(case.response)
    for n, text in enumerate(said):
        if text == question and (n == last or said[n + 1 : n + 2] == [response]):
            return turns[:n]
    return turns


def with_found_evidence(case: CaseRecord) -> CaseRecord:
    """Where the trace names no evidence, it is the turns that word the needed facts."""
    if case.trace.evidence or case.biased_answer or not case.dialogue:
        return case
    turns, reference = earlier_turns(case), read_reference(case)
    found = {t for fact in reference.needed or reference.forbidden for t in _wording(fact, turns)}
    # Events that know the turns by other names cannot say what was made of these.
    sources = case.trace.source_turns()
    tied = not sources or any(turn.id in sources for turn in turns)
    marks = {"found_by_words": True, "extraction_recorded": tied}
    evidence = tuple(turn.model_copy(update=marks) for turn in turns if turn in found)
    trace = case.trace.model_copy(update={"evidence": evidence or None})
    return case.model_copy(update={"trace": trace})


def _wording(fact: Fact, turns: Sequence[Turn]) -> list[Turn]:
    """Less of a fact will do where no turn has enough, but one word of it may be chance."""
    shares = {turn: fact.share(turn.text or "", turn.timestamp) for turn in turns}
    best = nlargest(_MOST_TURNS, turns, key=shares.__getitem__)
    partial = [t for t in best[:1] if shares[t] >= ENOUGH / 2 and len(fact.words(t.text or "")) > 1]
    return [turn for turn in best if shares[turn] >= ENOUGH] or partial
