"""The texts that a trace holds at each point of a fact's path."""

from typing import NamedTuple

from annotations.core.trace import ENDINGS, Event, Memory, Operation, Trace, Turn, Write


class Passage(NamedTuple):
    ref: str
    text: str
    timestamp: str = ""
    valid_from: str = ""
    valid_to: str = ""
    invalidated: bool = False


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
        for write in writes_in_session(trace)
        if write.event.operation not in ENDINGS
    ]


def writes_in_session(trace: Trace) -> list[Write]:
    """The initial writes and those made beside them, however the session was cut into writes."""
    initial = {write.ref for write in trace.initial_writes()}
    times = {
        t.timestamp
        for t in trace.evidence or ()
        if t.session and t.timestamp and t.extraction_recorded
    }
    return [
        write
        for write in trace.writes()
        if write.ref in initial or (write.event.source_turns and write.event.timestamp in times)
    ]


def ever_stored(trace: Trace) -> list[Passage]:
    """Every wording that a memory had at some time."""
    return [written(write.ref, write.event) for write in trace.writes()]


def kept(trace: Trace) -> Passages:
    if trace.memories is None or not trace.updates_recorded:
        return None
    surviving = ((ref, memory) for ref, memory in trace.cited_memories() if not memory.deleted)
    return [final_state(ref, memory) for ref, memory in surviving]


def retrieved(trace: Trace) -> Passages:
    if trace.retrieved is None:
        return None
    return [
        Passage(ref, hit.text, hit.timestamp, hit.valid_from, hit.valid_to)
        for ref, hit in trace.cited_hits()
    ]


def time_of_evidence(trace: Trace) -> str:
    return next((turn.timestamp for turn in trace.evidence or () if turn.timestamp), "")


def written(ref: str, event: Event) -> Passage:
    return Passage(ref, event.text, event.timestamp, event.valid_from)


def final_state(ref: str, memory: Memory) -> Passage:
    """Links and invalidations leave the timestamp, as does a write that has none."""
    rewrites = [e for e in memory.events if e.operation in (Operation.ADD, Operation.UPDATE)]
    changes = [e for e in memory.events if e.operation is not Operation.LINK] or memory.events
    return Passage(
        ref,
        memory.events[-1].text,
        next((event.timestamp for event in reversed(rewrites) if event.timestamp), ""),
        next((event.valid_from for event in reversed(changes) if event.valid_from), ""),
        changes[-1].valid_to,
        changes[-1].operation is Operation.INVALIDATE,
    )


def copies_of(turn: Turn, among: Passages) -> list[Passage]:
    """Those that hold the turn word for word."""
    return [each for each in among or () if (turn.text or "").strip() in each.text]
