"""Writes, told from what a system held before and after them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from annotations.core.recording.log import MemoryLog
from annotations.core.trace import Operation, Turn


@dataclass(frozen=True)
class Held:
    """One memory as the system holds it now."""

    id: str
    text: str
    store: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    links: tuple[str, ...] = ()
    valid_from: str = ""
    valid_to: str = ""
    invalidated: bool = False
    mentions: int = 0
    """How often the dialogue has stated it, where the system counts that."""
    source: Sequence[Turn] = field(default=(), compare=False)
    """The turns that its latest wording comes from, where those are not the ones just read."""


class Snapshots:
    def __init__(self, log: MemoryLog) -> None:
        self._log = log
        self.held: dict[str, Held] = {}

    def note(self, memories: Iterable[Held], read: Sequence[Turn]) -> None:
        """Log how all that the system holds has changed on reading these turns."""
        before, self.held = self.held, {each.id: each for each in memories}
        for new in self.held.values():
            if new != (old := before.get(new.id)):
                with self._log.narrowed(new.source or read):
                    self._note(old, new)
        with self._log.narrowed(read):
            for key in before:
                if key not in self.held:
                    self._log.delete(key)

    def _note(self, old: Held | None, new: Held) -> None:
        log = self._log
        if old is None:
            log.add(
                new.id,
                new.text,
                store=new.store,
                valid_from=new.valid_from,
                valid_to=new.valid_to,
                attributes=new.attributes,
            )
            old = replace(new, links=())
        if old.text != new.text:
            log.update(new.id, new.text, attributes=new.attributes)
        elif old.attributes != new.attributes:
            self._retag(new)
        elif new.mentions > old.mentions:
            log.restate(new.id)
        if added := [each for each in new.links if each not in old.links]:
            log.link(new.id, added)
        if new.invalidated and (new.valid_to != old.valid_to or not old.invalidated):
            log.invalidate(new.id, valid_to=new.valid_to)

    def _retag(self, new: Held) -> None:
        """Of several retags in a row the last is kept, since a system may make one every turn."""
        memory = self._log.memory(new.id)
        assert memory, "it was held before"
        *earlier, last = memory.events
        if last.operation is Operation.UPDATE and last.text == earlier[-1].text:
            self._log.adopt(memory.model_copy(update={"events": tuple(earlier)}))
        self._log.update(new.id, new.text, attributes=new.attributes)
