"""Building update chains out of the events that MemEval's runners record."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from annotations.core.readers.memeval import Note, RawEvent
from annotations.core.trace import Event, Memory, Operation

OPERATIONS = {
    "ADD": Operation.ADD,
    "UPDATE": Operation.UPDATE,
    "DELETE": Operation.DELETE,
    "STRENGTHEN": Operation.LINK,
    "UPDATE_NEIGHBOR": Operation.UPDATE,
}
NO_WRITE = ("NONE", "NOOP")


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


def writes(events: Iterable[RawEvent]) -> list[RawEvent]:
    """The events that changed something."""
    return [raw for raw in events if not raw.error and raw.event.upper() not in NO_WRITE]


def text_of(memory: str | Note) -> str:
    return memory if isinstance(memory, str) else memory.content


def _event(step: Step, text_before: str | None) -> Event:
    raw = step.raw
    operation = OPERATIONS.get(raw.event.upper())
    if operation is None:
        raise UnknownEvent(raw.event)
    previous = text_of(raw.previous_memory or "") or None
    text = text_of(raw.memory)
    if not text and operation in (Operation.DELETE, Operation.LINK):
        text = previous or text_before or ""
    return Event(
        operation=operation,
        text=text,
        previous_text=None if previous == text_before else previous,
        timestamp=step.timestamp,
        source_turns=step.source_turns,
        attributes={} if isinstance(raw.memory, str) else raw.memory.attributes(),
    )
