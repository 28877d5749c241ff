"""Building update chains out of the events that MemEval's runners record."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from pydantic import ConfigDict, TypeAdapter

from annotations.core.importing.traces.memeval import Note, RawEvent
from annotations.core.trace import Memory, Operation

OPERATIONS = {
    "ADD": Operation.ADD,
    "UPDATE": Operation.UPDATE,
    "DELETE": Operation.DELETE,
    "STRENGTHEN": Operation.LINK,
    "UPDATE_NEIGHBOR": Operation.UPDATE,
}
NO_WRITE = ("NONE", "NOOP")
MEMORIES = TypeAdapter(tuple[Memory, ...], config=ConfigDict(defer_build=True))
"""Builds memories with their events in one call, which is a third faster than a call for each."""
Raw = TypeVar("Raw", bound=RawEvent)


class BadEvent(Exception):
    """An event that has the right shape, but cannot go into a chain."""


@dataclass(slots=True)
class RawWrite:
    """An event whose place in the dialogue is still being worked out."""

    raw: RawEvent
    timestamp: str = ""
    source_turns: tuple[str, ...] = ()


@dataclass(slots=True)
class RawChain:
    id: str
    store: str
    steps: list[RawWrite]


def memories_of(chains: Iterable[RawChain]) -> tuple[Memory, ...]:
    return MEMORIES.validate_python(
        [{"id": chain.id, "store": chain.store, "events": _events(chain)} for chain in chains]
    )


def chained(store: str, steps: Iterable[RawWrite]) -> tuple[Memory, ...]:
    """The memories of a store, from its writes in the order in which they happened."""
    chains: dict[str, RawChain] = {}
    for number, step in enumerate(steps, 1):
        # OpenClaw's ids are hashes of the content, so there the file is what lasts.
        name = step.raw.file or step.raw.id or f"unnamed-{number}"
        chains.setdefault(name, RawChain(name, store, [])).steps.append(step)
    return memories_of(chains.values())


def writes(events: Iterable[Raw]) -> list[Raw]:
    """The events that changed something."""
    return [raw for raw in events if not raw.error and raw.event not in NO_WRITE]


def _events(chain: RawChain) -> list[dict[str, object]]:
    """The fields of each `Event`."""
    events: list[dict[str, object]] = []
    text_before = None
    for step in chain.steps:
        raw = step.raw
        operation = OPERATIONS.get(raw.event)
        if operation is None:
            raise BadEvent(f"expected one of {', '.join(OPERATIONS)}, found {raw.event[:40]!r}")
        previous = raw.previous_memory
        previous = (previous.content if isinstance(previous, Note) else previous) or None
        text = raw.text
        if not text and operation in (Operation.DELETE, Operation.LINK):
            text = previous or text_before or ""
        events.append(
            {
                "operation": operation,
                "text": text,
                "previous_text": None if previous == text_before else previous,
                "timestamp": step.timestamp,
                "source_turns": step.source_turns,
                "attributes": raw.attributes(),
            }
        )
        text_before = text
    return events
