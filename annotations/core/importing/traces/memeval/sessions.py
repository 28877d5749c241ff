"""MemEval's per-session files: an entry for every session, evidence or not."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from annotations.core.batches import by_key
from annotations.core.importing.dialogues.entries import spoken
from annotations.core.importing.files import Fields, Item, parse
from annotations.core.importing.traces.memeval.chains import RawWrite, chained, writes
from annotations.core.importing.traces.memeval.classic import NOTHING_EXTRACTED
from annotations.core.importing.traces.memeval.shapes import (
    Entry,
    Store,
    TwoSpeakers,
    key_of,
    retrieved,
)
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Memory, Trace, Turn

EVIDENCE_LINE = re.compile(r"^(D\d+:\d+): ", re.MULTILINE)
EVENTLESS = ("", NOTHING_EXTRACTED, "No native OpenCLAW memory file changes")


def is_session(entry: Any) -> bool:
    """Whether an entry, as the file has it, covers a session rather than an evidence turn."""
    match entry:
        case {"evidence_sentence": str(line)} if not line or EVIDENCE_LINE.match(line):
            return True
    return isinstance(entry, dict) and "session_id" in entry


def traced(stores: Sequence[Store], answer_sessions: Sequence[str] = ()) -> Trace:
    turns: dict[str, Turn] = {}
    answering = set(answer_sessions)
    for session, entry in chain.from_iterable(map(_sessions, stores)):
        for turn in _evidence(session, entry, answering):
            if turn.id not in turns or not turns[turn.id].extraction_recorded:
                turns[turn.id] = turn
    for session in answer_sessions:
        turns.setdefault(session, Turn(id=session, session=session, extraction_recorded=False))
    memories = [memory for store in stores for memory in _memories(store, turns)]
    memories.sort(key=lambda m: all(turns.keys().isdisjoint(e.source_turns) for e in m.events))
    return Trace(
        evidence=tuple(turns.values()) or None,
        stores=tuple(store.name for store in stores if store.name),
        memories=tuple(memories) if any(store.entries for store in stores) else None,
        retrieved=retrieved(stores),
    )


def _sessions(store: Store) -> Iterator[tuple[str, Entry]]:
    for number, entry in enumerate(store.entries, 1):
        yield entry.session_id or f"session_{number}", entry


def _evidence(session: str, entry: Entry, answer_sessions: set[str]) -> list[Turn]:
    _, *parts = EVIDENCE_LINE.split(entry.evidence_sentence)
    turns = [
        spoken(turn_id, line.strip(), timestamp=entry.time_stamp, session=session)
        for turn_id, line in zip(parts[::2], parts[1::2], strict=True)
    ]
    if not turns and (entry.has_answer or session in answer_sessions):
        turns = [Turn(id=session, session=session, timestamp=entry.time_stamp)]
    errors = [entry.error, *(raw.error for raw in entry.update_chain)]
    if all(error in EVENTLESS for error in errors):
        return turns
    return [turn.model_copy(update={"extraction_recorded": False}) for turn in turns]


def _memories(store: Store, turns: dict[str, Turn]) -> list[Memory]:
    by_session = by_key((turn.session, turn.id) for turn in turns.values())
    steps: list[RawWrite] = []
    for session, entry in _sessions(store):
        sources = tuple(by_session.get(session, [session]))
        events = writes(entry.update_chain) or writes(entry.initial_results)
        steps.extend(RawWrite(raw, entry.time_stamp, sources) for raw in events)
    return chained(store.name, steps, turns)


def read(item: Item, system: str, dataset: str) -> CaseRecord:
    record = parse(TwoSpeakers, item)
    trace = traced(record.stores(), record.answer_session_ids)
    return record.case(key_of(item), trace, Setup(system=system, dataset=dataset))


def is_openclaw(fields: Fields) -> bool:
    person = fields.get("person1")
    return "qa_question" in fields and isinstance(person, dict) and "workspace" in person


def is_locomo(fields: Fields) -> bool:
    match fields:
        case {"qa_question": _, "evidence_memory_traces": _}:
            return True
        case {"qa_question": _, "person1": {"memories": [_, *_] as entries}}:
            return all(map(is_session, entries))
    return False
