"""What a probe's trace shows of its system's design. It is noted at import, to spare the audit."""

from enum import IntFlag

from annotations.core.probes.sides import roles_by_source, roles_read, sides_of
from annotations.core.records import CaseRecord
from annotations.core.trace import Speaking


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
