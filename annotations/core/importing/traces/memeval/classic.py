"""MemEval's classic files for mem0 and A-mem: an entry for each evidence turn."""

from collections import defaultdict
from collections.abc import Sequence

from annotations.core.batches import by_key
from annotations.core.importing.dialogues.entries import spoken
from annotations.core.importing.files import Item, parse
from annotations.core.importing.traces.hits import in_overall_order, looks_like_a_mem, unscored
from annotations.core.importing.traces.memeval.chains import RawWrite, memories_of, writes
from annotations.core.importing.traces.memeval.shapes import (
    A_MEM,
    MEM0,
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
SETUPS = {system: Setup(system=system) for system in (MEM0, A_MEM)}
Readings = list[tuple[str, Entry]]
"""What each store made of a turn."""


def read(item: Item) -> CaseRecord:
    record = parse(TwoSpeakers, item)
    system, trace = traced(record.stores())
    return record.case(key_of(item), trace, SETUPS.get(system), traps=system == A_MEM)


def traced(stores: Sequence[Store]) -> tuple[str, Trace]:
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
