"""MemEval's files from before 2.0, with an entry for each evidence turn or for each session."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from annotations.core.batches import by_key
from annotations.core.importing.dialogues.entries import spoken
from annotations.core.importing.files import Fields, Item, parse
from annotations.core.importing.traces.hits import (
    MEM0,
    in_overall_order,
    looks_like_a_mem,
    unscored,
)
from annotations.core.importing.traces.memeval.chains import RawWrite, chained, memories_of, writes
from annotations.core.importing.traces.memeval.shapes import (
    A_MEM,
    Entry,
    Note,
    RawEvent,
    Store,
    TwoSpeakers,
    key_of,
    retrieved,
)
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Memory, Trace, Turn

NOTHING_EXTRACTED = "No memory in that message"
EVENTLESS = ("", NOTHING_EXTRACTED, "No native OpenCLAW memory file changes")
EVIDENCE_LINE = re.compile(r"^(D\d+:\d+): ", re.MULTILINE)
SETUPS = {system: Setup(system=system) for system in (MEM0, A_MEM)}
Readings = list[tuple[str, Entry]]
"""What each store made of a turn."""


def read(item: Item) -> CaseRecord:
    record = parse(TwoSpeakers, item)
    system, trace = traced_by_turn(record.stores())
    return record.case(key_of(item), trace, SETUPS.get(system), traps=system == A_MEM)


def traced_by_turn(stores: Sequence[Store]) -> tuple[str, Trace]:
    """The memory system, where the content tells, and the trace."""
    hits = retrieved(stores)
    system = _system(stores) or (A_MEM if hits and looks_like_a_mem(hits) else "")
    if hits and system == A_MEM:
        hits = in_overall_order(hits)
    elif hits and not any(hit.score for hit in hits):
        hits = unscored(hits)
    names = tuple(store.name for store in stores if store.name)
    by_turn = {f"evidence-{n}": each for n, each in enumerate(_readings_by_turn(stores), 1)}
    turns = tuple(map(_turn, by_turn, by_turn.values()))
    recorded = any(turn.extraction_recorded for turn in turns)
    memories = tuple(_memories(by_turn, stores, system)) if recorded else None
    return system, Trace(evidence=turns or None, stores=names, memories=memories, retrieved=hits)


def _system(stores: Sequence[Store]) -> str:
    for store in stores:
        for entry in store.entries:
            for raw in entry.initial_results or entry.update_chain:
                return A_MEM if isinstance(raw.memory, Note) else MEM0
    return ""


def _readings_by_turn(stores: Sequence[Store]) -> list[Readings]:
    """mem0 gives a turn the same position in every store; A-mem files it under its speaker."""
    columns = [[(s.name, entry) for entry in s.entries] for s in stores if s.entries]
    if len({len(column) for column in columns}) == 1:
        rows = [list(row) for row in zip(*columns, strict=True)]
        if all(len({entry.evidence_sentence for _, entry in row} - {""}) <= 1 for row in rows):
            return rows
    turns: dict[object, Readings] = {}
    for column in columns:
        for position, (store, entry) in enumerate(column):
            said = entry.evidence_sentence and (entry.evidence_sentence, entry.time_stamp)
            turns.setdefault(said or position, []).append((store, entry))
    return list(turns.values())


def _turn(turn_id: str, readings: Readings) -> Turn:
    for _, entry in readings:
        if entry.evidence_sentence:
            return spoken(turn_id, entry.evidence_sentence, timestamp=entry.time_stamp)
    return Turn(
        id=turn_id,
        timestamp=next((entry.time_stamp for _, entry in readings if entry.time_stamp), ""),
        extraction_recorded=all(entry.error in ("", NOTHING_EXTRACTED) for _, entry in readings)
        or any(entry.initial_results for _, entry in readings),
    )


def _memories(by_turn: dict[str, Readings], stores: Sequence[Store], system: str) -> list[Memory]:
    chains = defaultdict[tuple[str, str], Chain](Chain)
    for turn_id, readings in by_turn.items():
        for store, entry in readings:
            # A-mem's notes are in one pool, and a neighbour need not be this speaker's.
            pool = "" if system == A_MEM else store
            initial = [(chains[pool, _name(raw)], raw) for raw in writes(entry.initial_results)]
            histories = by_key((_name(raw), raw) for raw in writes(entry.update_chain))
            for name, history in histories.items():
                chains[pool, name].merge(history)
            for chain, raw in initial:
                chain.store, step = store, chain.step_of(raw, turn_id)
                step.timestamp = step.timestamp or entry.time_stamp
                step.source_turns += (turn_id,)
    order = {name: n for n, name in enumerate(dict.fromkeys([*(s.name for s in stores), ""]))}
    steps = {(chain.store or pool, name): chain.steps for (pool, name), chain in chains.items()}
    return sorted(memories_of(steps), key=lambda memory: order[memory.store])


def _name(raw: RawEvent) -> str:
    return raw.id or raw.text


class Chain:
    """A memory's events, which each entry that touches the memory repeats."""

    def __init__(self) -> None:
        self.store = ""
        self.steps: list[RawWrite] = []
        self._alike: dict[tuple[str, str], list[RawWrite]] = defaultdict(list)
        """The steps by event and text, so that a long chain is not searched for each write."""

    def merge(self, history: list[RawEvent]) -> None:
        keys = {(raw.event, raw.text) for raw in history}
        known = {key: [step.raw for step in self._alike[key]] for key in keys}
        for raw in history:
            if raw in (alike := known[raw.event, raw.text]):
                alike.remove(raw)
                continue
            # A note's own first events go before a neighbour's change to it.
            at, early = len(self.steps), raw.event in ("ADD", "STRENGTHEN")
            while early and at and self.steps[at - 1].raw.event == "UPDATE_NEIGHBOR":
                at -= 1
            self._insert(at, raw)

    def step_of(self, raw: RawEvent, turn_id: str) -> RawWrite:
        """The step that an initial result is. Among identical ones, the first."""
        # Only texts are compared, as A-mem may have changed a note's tags between the two copies.
        for step in self._alike[raw.event, raw.text]:
            same = raw.previous_memory in (None, step.raw.previous_memory)
            if same and step.source_turns[-1:] != (turn_id,):
                return step
        return self._insert(0 if raw.event == "ADD" else len(self.steps), raw)

    def _insert(self, at: int, raw: RawEvent) -> RawWrite:
        self.steps.insert(at, step := RawWrite(raw))
        alike = self._alike[raw.event, raw.text]
        alike.insert(len(alike) if at else 0, step)
        return step


def is_session(entry: Any) -> bool:
    """Whether an entry, as the file has it, covers a session rather than an evidence turn."""
    match entry:
        case {"evidence_sentence": str(line)} if not line or EVIDENCE_LINE.match(line):
            return True
    return isinstance(entry, dict) and "session_id" in entry


def traced_by_session(stores: Sequence[Store], answer_sessions: Sequence[str] = ()) -> Trace:
    turns: dict[str, Turn] = {}
    answering = set(answer_sessions)
    for session, entry in (each for store in stores for each in _sessions(store)):
        for turn in _session_turns(session, entry, answering):
            if turn.id not in turns or not turns[turn.id].extraction_recorded:
                turns[turn.id] = turn
    for session in answer_sessions:
        turns.setdefault(session, Turn(id=session, session=session, extraction_recorded=False))
    memories = [memory for store in stores for memory in _session_memories(store, turns)]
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


def _session_turns(session: str, entry: Entry, answer_sessions: set[str]) -> list[Turn]:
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


def _session_memories(store: Store, turns: dict[str, Turn]) -> list[Memory]:
    by_session = by_key((turn.session, turn.id) for turn in turns.values())
    steps: list[RawWrite] = []
    for session, entry in _sessions(store):
        sources = tuple(by_session.get(session, [session]))
        events = writes(entry.update_chain) or writes(entry.initial_results)
        steps.extend(RawWrite(raw, entry.time_stamp, sources) for raw in events)
    return chained(store.name, steps, turns)


def read_sessions(item: Item, system: str, dataset: str) -> CaseRecord:
    record = parse(TwoSpeakers, item)
    trace = traced_by_session(record.stores(), record.answer_session_ids)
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
