"""A memory's update chain, told as changes."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from annotations.core.display.marking import DatedText, Group, Marked, Marker, fold_runs
from annotations.core.trace import ENDINGS, Event, Memory, Operation

_SHORT_CHAIN = 3


@dataclass(frozen=True)
class ShownWrite:
    ref: str
    event: Event
    initial: bool
    state: DatedText
    text: Marked
    """Empty where the text did not change."""
    attributes: dict[str, Marked]
    """Those that changed."""
    changes: bool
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
    ref: str, memory: Memory, initial_refs: Container[str], marker: Marker
) -> ShownChain:
    steps = list(_writes(ref, memory, initial_refs, marker))
    start = next((n for n, step in enumerate(steps) if step.initial), 0)
    if memory.events[start].operation in ENDINGS:
        start -= 1
    earlier, later = steps[: start + 1], steps[start + 1 :]
    changes = sum(step.changes for step in later)

    def reason(step: ShownWrite) -> str:
        if step.event.operation in ENDINGS or step.drops_words or step.adds_words:
            return ""
        if marker.facts and changes > _SHORT_CHAIN:
            return "other update"
        return "" if step.changes else "no-change update"

    groups = fold_runs(later, reason)
    if len(earlier) > 1 or (earlier and changes):
        groups.insert(0, Group(earlier, "earlier write"))
    matches = max(marker.matches(step.state).total() for step in steps)
    return ShownChain(groups, changes, matches, memory.events[-1], marker.mark(*steps[-1].state))


def _writes(
    ref: str, memory: Memory, initial_refs: Container[str], marker: Marker
) -> Iterator[ShownWrite]:
    """Each event, against the one before it."""
    old, old_attributes = DatedText(""), dict[str, str]()
    for number, event in enumerate(memory.events, 1):
        unsure = not event.timestamp and (old.inherited or old.text != event.text)
        new = DatedText(event.text, event.timestamp or old.timestamp, unsure)
        retagged = event.operation is Operation.LINK or event.attributes != old_attributes
        if retagged and old.timestamp and old.text == event.text:
            # New tags or links leave the words, and so what "last week" in them means.
            new = old
        attributes = {
            name: _difference(DatedText(old_attributes.get(name, "")), DatedText(value), marker)
            for name, value in event.attributes.items()
            if old_attributes.get(name) != value
        }
        yield ShownWrite(
            ref=f"{ref}.{number}",
            event=event,
            initial=f"{ref}.{number}" in initial_refs,
            state=new,
            text=_difference(old._replace(text=event.previous_text or old.text), new, marker),
            attributes=attributes,
            changes=old.text != new.text or bool(attributes) or event.operation in ENDINGS,
            drops_words=bool(marker.matches(old) - marker.matches(new)),
            adds_words=bool(marker.matches(new) - marker.matches(old)),
        )
        old, old_attributes = new, event.attributes


def _difference(old: DatedText, new: DatedText, marker: Marker) -> Marked:
    if old.text == new.text:
        return []
    return marker.diff(old, new) if old.text else marker.mark(*new)
