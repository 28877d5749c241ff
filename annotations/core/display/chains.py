"""A memory's update chain, told as changes."""

from collections.abc import Container
from dataclasses import dataclass

from annotations.core.display.marking import DatedText, Group, Marked, Marker, fold_runs
from annotations.core.trace import ENDINGS, Event, Memory, Operation

_SHORT_CHAIN = 3


@dataclass(frozen=True)
class ShownWrite:
    ref: str
    event: Event
    initial: bool
    text: Marked
    """Empty where the text did not change."""
    attributes: dict[str, Marked]
    """Those that changed."""
    changes: bool
    matches: int
    """How many words of the facts the memory holds after this step."""
    drops_words: bool
    adds_words: bool


@dataclass(frozen=True)
class ShownChain:
    steps: list[Group[ShownWrite]]
    changes: int
    """How many writes after the initial one changed the memory."""
    matches: int
    """The most words of the facts that it ever held."""
    last: Event
    final: Marked


def lay_out_chain(
    ref: str, memory: Memory, initial_refs: Container[str], marker: Marker, *, has_facts: bool
) -> ShownChain:
    states = _states(memory)
    pairs = (slice(max(0, n - 1), n + 1) for n in range(len(states)))
    steps = [
        _step(f"{ref}.{pair.stop}", initial_refs, memory.events[pair], states[pair], marker)
        for pair in pairs
    ]
    start = next((n for n, step in enumerate(steps) if step.initial), 0)
    if memory.events[start].operation in ENDINGS:
        start -= 1
    earlier, later = steps[: start + 1], steps[start + 1 :]
    changes = sum(step.changes for step in later)

    def reason(step: ShownWrite) -> str:
        if step.event.operation in ENDINGS or step.drops_words or step.adds_words:
            return ""
        if has_facts and changes > _SHORT_CHAIN:
            return "other update"
        return "" if step.changes else "no-change update"

    groups = fold_runs(later, reason)
    if len(earlier) > 1 or (earlier and changes):
        groups.insert(0, Group(earlier, "earlier write"))
    matches = max(step.matches for step in steps)
    return ShownChain(groups, changes, matches, memory.events[-1], marker.mark(*states[-1]))


def _states(memory: Memory) -> list[DatedText]:
    states = [DatedText("")]
    attributes: dict[str, str] = {}
    for event in memory.events:
        before = states[-1]
        retagged = event.operation is Operation.LINK or event.attributes != attributes
        attributes = event.attributes
        if retagged and before.timestamp and before.text == event.text:
            # New tags or links leave the words, and so what "last week" in them means.
            states.append(before)
            continue
        unsure = not event.timestamp and (before.inherited or before.text != event.text)
        states.append(DatedText(event.text, event.timestamp or before.timestamp, unsure))
    return states[1:]


def _step(
    ref: str,
    initial_refs: Container[str],
    events: tuple[Event, ...],
    states: list[DatedText],
    marker: Marker,
) -> ShownWrite:
    """The last of the events, against the one before it."""
    event, new = events[-1], states[-1]
    old = states[-2] if len(states) > 1 else DatedText("")
    old_attributes = events[-2].attributes if len(events) > 1 else {}
    attributes = {
        name: _difference(DatedText(old_attributes.get(name, "")), DatedText(value), marker)
        for name, value in event.attributes.items()
        if old_attributes.get(name) != value
    }
    had, has = marker.matches(old), marker.matches(new)
    return ShownWrite(
        ref=ref,
        event=event,
        initial=ref in initial_refs,
        text=_difference(old._replace(text=event.previous_text or old.text), new, marker),
        attributes=attributes,
        changes=old.text != new.text or bool(attributes) or event.operation in ENDINGS,
        matches=has.total(),
        drops_words=bool(had - has),
        adds_words=bool(has - had),
    )


def _difference(old: DatedText, new: DatedText, marker: Marker) -> Marked:
    if old.text == new.text:
        return []
    return marker.diff(old, new) if old.text else marker.mark(*new)
