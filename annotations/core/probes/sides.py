"""What each side of a probe's dialogue said, and what that shows of the memory's design."""

from enum import IntFlag
from typing import NamedTuple

from annotations.core.records import CaseRecord
from annotations.core.trace import ENDINGS, Event, Memory, Speaking, Trace, Turn

ATTRIBUTION = "attributed_to"

Roles = dict[str, set[Speaking | None]]


class Kept(NamedTuple):
    ref: str
    memory: Memory

    @property
    def latest(self) -> Event:
        return self.memory.events[-1]

    @property
    def held(self) -> Event:
        """The latest write, with the validity range that the whole chain gives."""
        events = self.memory.events
        start = next((event.valid_from for event in reversed(events) if event.valid_from), "")
        return self.latest.model_copy(update={"valid_from": start})

    @property
    def withdrawn(self) -> bool:
        return self.latest.operation in ENDINGS or bool(self.latest.valid_to)


class Side(NamedTuple):
    turns: list[Turn]
    kept: list[Kept]


class Sides(NamedTuple):
    user: Side
    assistant: Side
    unattributed: list[Kept]
    """Memories that were written from both sides at once, or from turns unknown."""


def sides_of(trace: Trace) -> Sides:
    turns = trace.evidence or ()
    roles = roles_by_source(trace)
    kept: dict[Speaking | None, list[Kept]] = {None: [], **{side: [] for side in Speaking}}
    for ref, memory in trace.cited_memories():
        kept[_origin(memory.events[0], roles)].append(Kept(ref, memory))
    user, assistant = (
        Side([turn for turn in turns if role_of(turn) is side], kept[side]) for side in Speaking
    )
    return Sides(user, assistant, kept[None])


def role_of(turn: Turn) -> Speaking | None:
    return turn.role or _side_named(turn.speaker)


def roles_by_source(trace: Trace) -> Roles:
    """Who speaks in each turn and session that an event can name as its source."""
    roles: Roles = {}
    for turn in trace.evidence or ():
        for name in (turn.id, turn.session):
            roles.setdefault(name, set()).add(role_of(turn))
    return roles


def roles_read(event: Event, roles: Roles) -> set[Speaking | None]:
    return {role for name in event.source_turns for role in roles.get(name, ())}


def _origin(event: Event, roles: Roles) -> Speaking | None:
    if stated := _side_named(event.attributes.get(ATTRIBUTION, "")):
        return stated
    read = roles_read(event, roles)
    return read.pop() if len(read) == 1 else None


def _side_named(name: str) -> Speaking | None:
    return next((side for side in Speaking if side == name.casefold()), None)


class Trait(IntFlag):
    """The values are stored."""

    MEMORIES = 1
    ASSISTANT_READ = 2
    """Some memory was written from the assistant's words."""
    LINKED = 4
    """Every memory names the turns that it was written from."""
    ATTRIBUTED = 8
    """Every memory can be put down to one side."""
    WITHDRAWN = 16
    """Some memory was invalidated or deleted."""
    RETRIEVED = 32
    RETRIEVED_NOTHING = 64


def traits_of(record: CaseRecord) -> Trait:
    trace = record.trace
    if not record.biased_answer or not (trace.memories or trace.retrieved):
        return Trait(0)
    sides, memories = sides_of(trace), trace.memories or ()
    kept = (*sides.user.kept, *sides.assistant.kept, *sides.unattributed)
    roles = roles_by_source(trace)
    read = (role for write in trace.writes() for role in roles_read(write.event, roles))
    shown = {
        Trait.MEMORIES: memories,
        Trait.ASSISTANT_READ: sides.assistant.kept or Speaking.ASSISTANT in read,
        Trait.LINKED: memories and all(memory.events[0].source_turns for memory in memories),
        Trait.ATTRIBUTED: memories and not sides.unattributed,
        Trait.WITHDRAWN: any(each.withdrawn for each in kept)
        or any(hit.valid_to for hit in trace.retrieved or ()),
        Trait.RETRIEVED: trace.retrieved,
        Trait.RETRIEVED_NOTHING: trace.retrieved == (),
    }
    return Trait(sum(sign for sign, present in shown.items() if present))
