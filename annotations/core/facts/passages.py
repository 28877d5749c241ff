"""The texts that a trace holds at each point of a fact's path."""

from typing import NamedTuple

from annotations.core.trace import Event, Memory, Operation, Trace


class Passage(NamedTuple):
    ref: str
    text: str
    timestamp: str


Passages = list[Passage] | None
"""None where that point of the path was not recorded."""


def said(trace: Trace) -> Passages:
    return [
        Passage(ref, f"{turn.text or ''}\n{turn.caption}", turn.timestamp)
        for ref, turn in trace.cited_turns()
        if turn.text or turn.caption
    ] or None


def extracted(trace: Trace) -> Passages:
    if trace.memories is None:
        return None
    return [
        written(write.ref, write.event)
        for write in trace.initial_writes()
        if write.event.operation is not Operation.DELETE
    ]


def kept(trace: Trace) -> Passages:
    if trace.memories is None or not trace.updates_recorded:
        return None
    return [
        final_state(ref, memory) for ref, memory in trace.cited_memories() if not memory.deleted
    ]


def retrieved(trace: Trace) -> Passages:
    if trace.retrieved is None:
        return None
    return [Passage(ref, hit.text, hit.timestamp) for ref, hit in trace.cited_hits()]


def written(ref: str, event: Event) -> Passage:
    return Passage(ref, event.text, event.timestamp or event.valid_from)


def final_state(ref: str, memory: Memory) -> Passage:
    """A write that has no timestamp leaves the one before it in force."""
    stamps = (written(ref, event).timestamp for event in reversed(memory.events))
    return Passage(ref, memory.events[-1].text, next(filter(None, stamps), ""))
