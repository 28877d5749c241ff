"""A memory's update chain, told as changes."""

from collections.abc import Container
from dataclasses import dataclass

from annotations.core.display.folding import Group, fold_runs
from annotations.core.display.marking import Marked, Marker
from annotations.core.trace import Event, Memory, Operation

_SHORT_CHAIN = 2
_ENDINGS = (Operation.DELETE, Operation.INVALIDATE)


@dataclass(frozen=True)
class Step:
    ref: str
    event: Event
    initial: bool
    text: Marked
    """Empty where the text did not change."""
    attributes: dict[str, Marked]
    """Those that changed."""
    changes: bool
    drops_fact: bool
    touches_fact: bool


@dataclass(frozen=True)
class Chain:
    steps: list[Group[Step]]
    changes: int
    """How many writes after the initial one changed the memory."""
    last: Event
    final: Marked


def known_times(memory: Memory) -> list[str]:
    """Each event's timestamp. One without takes that of an earlier event with the same words."""
    seen: dict[str, str] = {}
    for event in memory.events:
        seen[event.text] = event.timestamp or seen.get(event.text, "")
    return [event.timestamp or seen[event.text] for event in memory.events]


def lay_out_chain(
    ref: str, memory: Memory, initial_refs: Container[str], marker: Marker, *, has_facts: bool
) -> Chain:
    times = known_times(memory)
    steps = [
        _step(f"{ref}.{n + 1}", memory, n, times, marker, f"{ref}.{n + 1}" in initial_refs)
        for n in range(len(memory.events))
    ]
    start = next((n for n, step in enumerate(steps) if step.initial), 0)
    if memory.events[start].operation in _ENDINGS:
        start -= 1
    earlier, later = steps[: start + 1], steps[start + 1 :]
    changes = sum(step.changes for step in later)
    fold_rewordings = has_facts and changes > _SHORT_CHAIN

    def reason(step: Step) -> str:
        if step.event.operation in _ENDINGS or step.touches_fact:
            return ""
        if fold_rewordings:
            return "other update"
        return "" if step.changes else "no-change update"

    groups = fold_runs(later, reason)
    if len(earlier) > 1 or (earlier and changes):
        groups.insert(0, Group(earlier, "earlier write"))
    last = memory.events[-1]
    return Chain(groups, changes, last, marker.mark(last.text, times[-1]))


def _step(
    ref: str, memory: Memory, n: int, times: list[str], marker: Marker, initial: bool
) -> Step:
    event, time = memory.events[n], times[n]
    before = memory.events[n - 1] if n else None
    old = event.previous_text or (before.text if before else None)
    old_time = times[n - 1] if n else ""
    if old is None or event.operation in _ENDINGS:
        text = marker.mark(event.text, time)
    else:
        text = (
            []
            if old == event.text
            else marker.diff(old, event.text, old_time=old_time, new_time=time)
        )
    old_attributes = before.attributes if before else {}
    attributes = {
        name: marker.diff(old_attributes[name], value)
        if name in old_attributes
        else marker.mark(value)
        for name, value in event.attributes.items()
        if old_attributes.get(name) != value
    }
    reworded = before is None or before.text != event.text
    had = marker.matches(before.text, old_time) if before else set()
    has = marker.matches(event.text, time or old_time)
    return Step(
        ref=ref,
        event=event,
        initial=initial,
        text=text,
        attributes=attributes,
        changes=reworded or bool(attributes) or event.operation in _ENDINGS,
        drops_fact=reworded and len(has) < len(had),
        touches_fact=reworded and len(has) != len(had),
    )
