"""MemEval's classic files for mem0 and A-mem: an entry for each evidence turn."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from annotations.core.batches import by_key
from annotations.core.importing.dialogues.entries import spoken
from annotations.core.importing.files import Item, parse
from annotations.core.importing.traces.hits import in_overall_order, looks_like_a_mem, unscored
from annotations.core.importing.traces.memeval.chains import RawChain, RawWrite, memories_of, writes
from annotations.core.importing.traces.memeval.shapes import (
    A_MEM,
    MEM0,
    Entry,
    Note,
    RawEvent,
    Store,
    TwoSpeakers,
    key_of,
    names,
    retrieved,
)
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Memory, Trace, Turn

NOTHING_EXTRACTED = "No memory in that message"
SETUPS = {system: Setup(system=system) for system in (MEM0, A_MEM)}


class StoreEntry(NamedTuple):
    """What one store made of a turn."""

    store: str
    entry: Entry


def read(item: Item) -> CaseRecord:
    record = parse(TwoSpeakers, item)
    system, trace = traced(record.stores())
    return record.case(key_of(item), trace, SETUPS.get(system), fills_in_traps=system == A_MEM)


def traced(stores: Sequence[Store]) -> tuple[str, Trace]:
    """The memory system, where the content tells, and the trace."""
    hits = retrieved(stores)
    system = _system(stores) or (A_MEM if hits and looks_like_a_mem(hits) else "")
    if hits and system == A_MEM:
        hits = in_overall_order(hits)
    elif hits and not any(hit.score for hit in hits):
        hits = unscored(hits)
    evidence, memories = _write_side(stores, system)
    return system, Trace(evidence=evidence, stores=names(stores), memories=memories, retrieved=hits)


def _system(stores: Sequence[Store]) -> str:
    for store in stores:
        for entry in store.entries:
            for raw in entry.initial_results or entry.update_chain:
                return A_MEM if isinstance(raw.memory, Note) else MEM0
    return ""


def _write_side(
    stores: Sequence[Store], system: str
) -> tuple[tuple[Turn, ...] | None, tuple[Memory, ...] | None]:
    """The evidence and the memories, each None where it was not recorded."""
    turns = []
    chains = Chains(one_store=system == A_MEM)
    for number, readings in enumerate(_readings_by_turn(stores), 1):
        turns.append(turn := _turn(f"evidence-{number}", readings))
        for store, entry in readings:
            chains.add(store, entry, turn.id)
    if not any(turn.extraction_recorded for turn in turns):
        return tuple(turns) or None, None
    return tuple(turns), chains.memories([store.name for store in stores])


def _readings_by_turn(stores: Sequence[Store]) -> list[list[StoreEntry]]:
    """mem0 gives a turn the same position in every store; A-mem files it under its speaker."""
    columns = [[StoreEntry(s.name, entry) for entry in s.entries] for s in stores if s.entries]
    if len({len(column) for column in columns}) == 1:
        rows = [list(row) for row in zip(*columns, strict=True)]
        if all(len({entry.evidence_sentence for _, entry in row} - {""}) <= 1 for row in rows):
            return rows
    turns: dict[object, list[StoreEntry]] = {}
    for column in columns:
        for position, reading in enumerate(column):
            sentence, timestamp = reading.entry.evidence_sentence, reading.entry.time_stamp
            turns.setdefault((sentence, timestamp) if sentence else position, []).append(reading)
    return list(turns.values())


def _turn(turn_id: str, readings: Sequence[StoreEntry]) -> Turn:
    for _, entry in readings:
        if entry.evidence_sentence:
            return spoken(turn_id, entry.evidence_sentence, timestamp=entry.time_stamp)
    return Turn(
        id=turn_id,
        timestamp=next((entry.time_stamp for _, entry in readings if entry.time_stamp), ""),
        extraction_recorded=all(entry.error in ("", NOTHING_EXTRACTED) for _, entry in readings)
        or any(entry.initial_results for _, entry in readings),
    )


@dataclass(slots=True)
class IndexedChain(RawChain):
    alike: dict[tuple[str, str], list[RawWrite]] = field(default_factory=lambda: defaultdict(list))
    """Its steps by event and text, so that a long chain is not searched for each write."""

    def insert(self, at: int, step: RawWrite) -> None:
        self.steps.insert(at, step)
        alike = self.alike[_key(step.raw)]
        alike.insert(len(alike) if at else 0, step)


def _key(raw: RawEvent) -> tuple[str, str]:
    return raw.event, raw.text


class Chains:
    """Every memory's events, which each entry that touches the memory repeats."""

    def __init__(self, *, one_store: bool) -> None:
        self._one_store = one_store
        self._chains: dict[tuple[str, str], IndexedChain] = {}

    def add(self, store: str, entry: Entry, turn_id: str) -> None:
        histories = by_key((raw.id or raw.text, raw) for raw in writes(entry.update_chain))
        initial = [(self._chain(store, raw), raw) for raw in writes(entry.initial_results)]
        for history in histories.values():
            chain = self._chain(store, history[0])
            keys = set(map(_key, history))
            known = {key: [step.raw for step in chain.alike[key]] for key in keys}
            for raw in history:
                if raw in (alike := known[_key(raw)]):
                    alike.remove(raw)
                else:
                    _insert(chain, RawWrite(raw))
        for chain, raw in initial:
            chain.store = store
            step = _step_of(chain, raw, turn_id)
            step.timestamp = step.timestamp or entry.time_stamp
            step.source_turns += (turn_id,)

    def memories(self, stores: list[str]) -> tuple[Memory, ...]:
        order = {name: n for n, name in enumerate(dict.fromkeys([*stores, ""]))}
        return memories_of(sorted(self._chains.values(), key=lambda c: order[c.store]))

    def _chain(self, store: str, raw: RawEvent) -> IndexedChain:
        # A-mem's notes are in one pool, and a neighbour need not be this speaker's.
        key = ("" if self._one_store else store, raw.id or raw.text)
        if key not in self._chains:
            self._chains[key] = IndexedChain(key[1], key[0], [])
        return self._chains[key]


def _insert(chain: IndexedChain, step: RawWrite) -> None:
    """Append, except that a note's own first events go before a neighbour's change to it."""
    at = len(chain.steps)
    if step.raw.event in ("ADD", "STRENGTHEN"):
        while at and chain.steps[at - 1].raw.event == "UPDATE_NEIGHBOR":
            at -= 1
    chain.insert(at, step)


def _step_of(chain: IndexedChain, raw: RawEvent, turn_id: str) -> RawWrite:
    """The step of the chain that an initial result is. Among identical ones, the first."""
    # Only texts are compared, as A-mem may have changed a note's tags between the two copies.
    for step in chain.alike[_key(raw)]:
        same = raw.previous_memory in (None, step.raw.previous_memory)
        if same and step.source_turns[-1:] != (turn_id,):
            return step
    step = RawWrite(raw)
    chain.insert(0 if raw.event == "ADD" else len(chain.steps), step)
    return step
