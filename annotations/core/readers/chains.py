"""Building update chains out of the events that MemEval's runners record."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from annotations.core.readers.memeval import Note, RawEvent
from annotations.core.readers.openclaw import file_after
from annotations.core.trace import Event, Memory, Operation

OPERATIONS = {
    "ADD": Operation.ADD,
    "UPDATE": Operation.UPDATE,
    "DELETE": Operation.DELETE,
    "STRENGTHEN": Operation.LINK,
    "UPDATE_NEIGHBOR": Operation.UPDATE,
}
NO_WRITE = ("NONE", "NOOP")
Raw = TypeVar("Raw", bound=RawEvent)


class UnknownEvent(Exception):
    def __init__(self, name: str) -> None:
        super().__init__(f"an event is called {name[:40]!r}; expected {', '.join(OPERATIONS)}")


@dataclass(slots=True)
class Step:
    """An event whose place in the dialogue is still being worked out."""

    raw: RawEvent
    timestamp: str = ""
    source_turns: tuple[str, ...] = ()


@dataclass(slots=True)
class Chain:
    id: str
    store: str
    steps: list[Step] = field(default_factory=list)

    def memory(self) -> Memory:
        events: list[Event] = []
        for step in self.steps:
            events.append(_event(step, events[-1].text if events else None))
        return Memory(id=self.id, store=self.store, events=tuple(events))


def chained(store: str, steps: Iterable[Step]) -> list[Memory]:
    """The memories of a store, from its writes in the order in which they happened."""
    chains: dict[str, Chain] = {}
    for number, step in enumerate(steps, 1):
        # OpenClaw's ids are hashes of the content, so there the file is what lasts.
        name = step.raw.file or step.raw.id or f"unnamed-{number}"
        chain = chains.setdefault(name, Chain(name, store))
        if step.raw.file and chain.steps and step.raw.event.upper() == "UPDATE":
            whole = file_after(chain.steps[-1].raw.text, step.raw.text)
            step = replace(step, raw=step.raw.model_copy(update={"memory": whole}))
        chain.steps.append(step)
    return [chain.memory() for chain in chains.values()]


def writes(events: Iterable[Raw]) -> list[Raw]:
    """The events that changed something."""
    return [raw for raw in events if not raw.error and raw.event.upper() not in NO_WRITE]


def _event(step: Step, text_before: str | None) -> Event:
    raw = step.raw
    operation = OPERATIONS.get(raw.event.upper())
    if operation is None:
        raise UnknownEvent(raw.event)
    previous = raw.previous_memory
    previous = (previous.content if isinstance(previous, Note) else previous) or None
    text = raw.text
    if not text and operation in (Operation.DELETE, Operation.LINK):
        text = previous or text_before or ""
    return Event(
        operation=operation,
        text=text,
        previous_text=None if previous == text_before else previous,
        timestamp=step.timestamp,
        source_turns=step.source_turns,
        attributes=raw.attributes(),
    )
