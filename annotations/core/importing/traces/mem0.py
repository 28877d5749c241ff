"""mem0's replies as parts of a trace, in the shapes of the library and of the hosted platform."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from annotations.core.batches import by_key
from annotations.core.importing.files import Fields, Item, parse
from annotations.core.importing.files.items import at
from annotations.core.importing.traces import native
from annotations.core.importing.traces.hits import MEM0, relation_text, similarities_only
from annotations.core.records import CaseRecord
from annotations.core.trace import Event, Hit, Memory, Operation, Trace, Value

EventName = Literal["ADD", "UPDATE", "DELETE", "NONE", "NOOP"]
DATE = "said_at"
_DATES = (f"metadata.{DATE}", "metadata.timestamp", "metadata.date")


def _rows(reply: Any) -> Any:
    """A reply is a list, or has one under `results`. Several may be listed, or kept by id."""
    if isinstance(reply, dict) and "results" in reply:
        return _rows(reply["results"])
    if isinstance(reply, dict) and all(isinstance(each, list) for each in reply.values()):
        return _rows(list(reply.values()))
    if isinstance(reply, list):
        return [row for each in reply for row in _rows(each)]
    return [reply]


class Row(Value):
    """A memory, as `add`, `get_all` and `search` give it."""

    id: str
    memory: str = at("memory", "data.memory")
    event: EventName = "NONE"
    before: str | None = at("old_memory", "previous_memory", default="")
    score: float | None = None
    attributed_to: str | None = None
    said_at: str | None = at(*_DATES, default=None)
    created_at: str | None = None
    updated_at: str | None = None

    @property
    def attributes(self) -> dict[str, str]:
        return {"attributed_to": self.attributed_to} if self.attributed_to else {}

    def as_event(self, operation: Operation) -> Event:
        date = self.said_at or self.updated_at or self.created_at or ""
        text = self.memory or self.before or ""
        return Event(operation=operation, text=text, timestamp=date, attributes=self.attributes)


class Change(Row):
    """A row of `history`. An update keeps the `created_at` of its memory."""

    id: str = at("memory_id")
    memory: str = at("new_memory", default="")
    event: EventName


Rows = Annotated[tuple[Row, ...], BeforeValidator(_rows)]
OPERATIONS = {"ADD": Operation.ADD, "UPDATE": Operation.UPDATE, "DELETE": Operation.DELETE}


def search_hits(rows: Rows) -> tuple[Hit, ...]:
    hits = [
        Hit(text=r.memory, rank=rank, score=r.score, memory_id=r.id, timestamp=r.said_at or "")
        for rank, r in enumerate(rows, 1)
    ]
    return similarities_only(hits)


def dated(hit: Hit, memory: Memory | None) -> Hit:
    """The hit with the date of its memory's last write."""
    dates = (event.timestamp for event in reversed(memory.events if memory else ()))
    return hit.model_copy(update={"timestamp": next(filter(None, dates), "")})


def _chain(changes: list[Change], held: Row | None) -> tuple[Event, ...]:
    """A memory's history, which ends in what the store holds of it."""
    changes.sort(key=lambda c: (list(OPERATIONS).index(c.event), c.updated_at or ""))
    events = [change.as_event(OPERATIONS[change.event]) for change in dict.fromkeys(changes)]
    if changes and changes[0].event != "ADD":
        events.insert(0, Event(operation=Operation.ADD, text=changes[0].before or ""))
    if held and not (changes and changes[-1].event == "DELETE"):
        if events and events[-1].text == held.memory:
            events.pop()
        events.append(held.as_event(Operation.UPDATE if events else Operation.ADD))
    return tuple(events)


class Replies(Value):
    memories: Rows | None = None
    history: Annotated[tuple[Change, ...], BeforeValidator(_rows)] | None = None
    search: Rows | None = None
    relations: tuple[dict[str, Any], ...] = at("search.relations", default=())
    total: int = at("memories.count", default=0)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("put mem0's replies under `memories`, `history` and `search`")
        if (given := len(self.memories or ())) < self.total:
            raise ValueError(f"`memories` has {given} of {self.total}; give a list of all pages")
        return self

    def added_to(self, trace: Trace) -> Trace:
        # What a search found is in the store, although `get_all` may have stopped short of it.
        held = {row.id: row for row in self.memories or ()}
        held |= {row.id: row for row in self.search or () if row.id not in held}
        changes = by_key((row.id, row) for row in self.history or () if row.event in OPERATIONS)
        memories = {
            key: Memory(id=key, events=_chain(changes.get(key, []), held.get(key)))
            for key in held | changes
        }
        hits = [dated(hit, memories[str(hit.memory_id)]) for hit in search_hits(self.search or ())]
        hits += [Hit(text=relation_text(each), store="graph") for each in self.relations]
        found: dict[str, object] = {"retrieved": None if self.search is None else tuple(hits)}
        if self.memories is not None or self.history:
            whole = self.history is not None and held.keys() <= changes.keys()
            found |= {"memories": tuple(memories.values()), "history_recorded": whole}
        return trace.model_copy(update=found)


class Wrapper(Value):
    mem0: Replies | None = None


def matches(fields: Fields) -> bool:
    """A harness that compares systems may have a `mem0` of its own."""
    replies = fields.get("mem0")
    named = isinstance(replies, dict) and not replies.keys().isdisjoint(Replies.model_fields)
    return named or (replies is not None and native.matches(fields))


def read(item: Item) -> CaseRecord:
    case, replies = native.read(item), parse(Wrapper, item).mem0
    return native.traced(case, MEM0, replies.added_to(case.trace)) if replies else case
