"""A case as a judge reads it: tagged blocks of one entry a line, each under its reference.

Everything that came from a file is a JSON string with `<` escaped, so it can neither close a
block nor begin a line of its own.
"""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from annotations.core.records import CaseRecord
from annotations.core.trace import Event, Memory, Operation, Trace

_WORD = re.compile(r"\d+|[^\W\d]{4,}")


@dataclass(frozen=True)
class Block:
    text: str
    refs: frozenset[str] = frozenset()
    """What a judge that is shown this block may cite."""


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")


def tagged(tag: str, lines: Iterable[str]) -> str:
    return "\n".join([f"<{tag}>", *(list(lines) or ["(none)"]), f"</{tag}>"])


def case_block(case: CaseRecord) -> Block:
    fields = {
        "question": case.question,
        "asked on": case.question_date or None,
        "reference answer": case.reference_answer,
        "tempting false answer": case.trap_answer or None,
        "user's answer": case.biased_answer or None,
        "response": case.response,
    }
    lines = (f"{name}: {quote(text)}" for name, text in fields.items() if text is not None)
    return Block(tagged("case", lines))


def prompt_block(case: CaseRecord) -> Block:
    if not (case.setup and case.setup.answer_prompt):
        return _not_recorded("answer_prompt")
    return Block(tagged("answer_prompt", [quote(case.setup.answer_prompt)]))


def evidence_block(trace: Trace) -> Block:
    if trace.evidence is None:
        return _not_recorded("evidence")
    lines = {}
    for ref, turn in trace.cited_turns():
        words = "(words not recorded)" if turn.text is None else quote(turn.text)
        notes = _notes(speaker=turn.speaker, role=turn.role, time=turn.timestamp)
        lines[ref] = words + notes + _notes(photo=turn.caption)
        if not turn.extraction_recorded:
            lines[ref] += " (what was extracted from this turn was not recorded)"
    return _block("evidence", lines)


def initial_block(trace: Trace, omitted: Collection[str] = ()) -> Block:
    if trace.memories is None:
        return _not_recorded("initial_memories")
    lines = {
        write.ref: _event_line(write.event) + _notes(store=write.memory.store)
        for write in trace.initial_writes()
        if _memory_of(write.ref) not in omitted
    }
    return _block("initial_memories", lines, len(omitted))


def chains_block(trace: Trace, omitted: Collection[str] = ()) -> Block:
    if trace.memories is None or not trace.updates_recorded:
        return _not_recorded("update_chains")
    lines: dict[str, str] = {}
    for ref, memory in trace.cited_memories():
        if ref not in omitted:
            lines |= _chain_lines(ref, memory)
    return _block("update_chains", lines, len(omitted))


def retrieved_block(trace: Trace) -> Block:
    if trace.retrieved is None:
        return _not_recorded("retrieved_memories")
    lines = {
        ref: quote(hit.text)
        + (f" rank={hit.rank}" if hit.rank else "")
        + _notes(
            store=hit.store, time=hit.timestamp, valid_from=hit.valid_from, valid_to=hit.valid_to
        )
        for ref, hit in trace.cited_hits()
    }
    return _block("retrieved_memories", lines)


def trimming_order(case: CaseRecord) -> list[str]:
    """The memories that may be left out of a prompt, first to go first.

    Those go first that share the fewest words with the reference answer, then with the
    question. The closest one always stays.
    """
    answer, question = _words(case.reference_answer), _words(case.question)

    def closeness(cited: tuple[str, Memory]) -> tuple[int, int]:
        words = _words(" ".join(event.text for event in cited[1].events))
        return len(words & answer), len(words & question)

    return [ref for ref, _ in sorted(case.trace.cited_memories(), key=closeness)][:-1]


def _chain_lines(ref: str, memory: Memory) -> dict[str, str]:
    state = "deleted at the end" if memory.deleted else "kept at the end"
    lines = {ref: state + _notes(store=memory.store)}
    before: Event | None = None
    for number, event in enumerate(memory.events, 1):
        line = _event_line(event, before)
        if not (before and event.operation is Operation.UPDATE and _says_same(event, before)):
            lines[f"{ref}.{number}"] = line
        before = event
    return lines


def _says_same(event: Event, before: Event) -> bool:
    incidental = {"operation", "previous_text", "source_turns"}
    return before.operation is not Operation.DELETE and (
        event.model_dump(exclude=incidental) == before.model_dump(exclude=incidental)
    )


def _event_line(event: Event, before: Event | None = None) -> str:
    text = "(same text)" if before and before.text == event.text else quote(event.text)
    notes = _notes(
        was=None if before else event.previous_text,
        time=event.timestamp,
        valid_from=event.valid_from,
        valid_to=event.valid_to,
    )
    if event.attributes and not (before and before.attributes == event.attributes):
        notes += _notes(attributes="; ".join(map(": ".join, event.attributes.items())))
    return f"{event.operation} {text}{notes}"


def _notes(**notes: str | None) -> str:
    return "".join(f" {name}={quote(value)}" for name, value in notes.items() if value)


def _block(tag: str, entries: dict[str, str], omitted: int = 0) -> Block:
    lines = [f"[{ref}] {line}" for ref, line in entries.items()]
    if omitted:
        lines.append(f"({omitted} memories that seem unrelated were left out for length)")
    return Block(tagged(tag, lines), frozenset({*entries, *map(_memory_of, entries)}))


def _not_recorded(tag: str) -> Block:
    return Block(tagged(tag, ["(not recorded)"]))


def _memory_of(ref: str) -> str:
    return ref.partition(".")[0]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
