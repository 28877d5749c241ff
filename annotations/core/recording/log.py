"""What a memory system did with one dialogue, and the part of it that bears on a question."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from annotations.core.errors import Refused
from annotations.core.trace import ENDINGS, Event, Hit, Memory, Operation, Trace, Turn


class MemoryLog:
    """It follows one order of events, so give each thread or task a log of its own."""

    def __init__(self) -> None:
        self._turns: dict[str, Turn] = {}
        self._memories: dict[str, Memory] = {}
        self._handed_over: dict[str, Memory] = {}
        self._date = ""
        self.current_turns: tuple[Turn, ...] = ()

    @contextmanager
    def ingesting(self, *turns: Turn) -> Iterator[None]:
        """Link every write inside the block to these turns. A write outside one has no source."""
        if self.current_turns:
            raise Refused("Turns are already being ingested. Give them all to one `ingesting`.")
        if not turns or not all(isinstance(turn, Turn) for turn in turns):
            raise Refused("`ingesting` takes one `Turn` or more; write `*turns` for a list.")
        for turn in turns:
            if self._turns.setdefault(turn.id, turn).text != turn.text:
                raise Refused(f"Two different turns of this dialogue have the id {turn.id!r}.")
        self.current_turns, self._date = turns, turns[-1].timestamp
        try:
            yield
        finally:
            self.current_turns, self._date = (), ""

    @contextmanager
    def narrowed(self, turns: Iterable[Turn]) -> Iterator[None]:
        """Link the writes inside the block to just these of the turns that have been read."""
        wider, self.current_turns = self.current_turns, tuple(turns)
        try:
            yield
        finally:
            self.current_turns = wider

    def add(
        self,
        memory_id: object,
        text: str,
        *,
        store: str = "",
        valid_from: str = "",
        valid_to: str = "",
        attributes: Mapping[str, str] | None = None,
    ) -> None:
        held = self.memory(memory_id)
        if held and not held.deleted:
            raise Refused(f"The memory {held.id!r} was already added. Note a change with `update`.")
        event = self._event(Operation.ADD, text, attributes, valid_from, valid_to)
        events = (*held.events, event) if held else (event,)
        self.adopt(Memory(id=str(memory_id), store=store, events=events))

    def update(
        self, memory_id: object, text: str, *, attributes: Mapping[str, str] | None = None
    ) -> None:
        """`text` is the whole memory after the change."""
        last = self._known(memory_id).events[-1]
        event = self._event(Operation.UPDATE, text, attributes, last.valid_from)
        self._extend(memory_id, event, sourced=text != last.text or last.operation in ENDINGS)

    def delete(self, memory_id: object) -> None:
        last = self._known(memory_id).events[-1]
        self._extend(memory_id, self._event(Operation.DELETE, last.text))

    def invalidate(self, memory_id: object, *, valid_to: str = "") -> None:
        """The system keeps the memory, but holds that it stopped being true."""
        last = self._known(memory_id).events[-1]
        event = self._event(Operation.INVALIDATE, last.text, None, last.valid_from, valid_to)
        self._extend(memory_id, event)

    def link(self, memory_id: object, others: Iterable[str]) -> None:
        """The system tied the memory to others, and left its text."""
        last = self._known(memory_id).events[-1]
        attributes = {**last.attributes, "links": ", ".join(others)}
        event = self._event(Operation.LINK, last.text, attributes, last.valid_from)
        self._extend(memory_id, event, sourced=False)

    def restate(self, memory_id: object) -> None:
        """The system found the fact in these turns too, and wrote nothing because it had it."""
        memory = self._known(memory_id)
        events = list(memory.events)
        worded = max(n for n, e in enumerate(events) if n == 0 or e.text != events[n - 1].text)
        sources = (*events[worded].source_turns, *(turn.id for turn in self.current_turns))
        events[worded] = events[worded].model_copy(
            update={"source_turns": tuple(dict.fromkeys(sources))}
        )
        self.adopt(memory.model_copy(update={"events": tuple(events)}))

    def adopt(self, memory: Memory) -> None:
        """Take a whole chain as it is, such as one from before the recording began."""
        self._memories[memory.id] = memory

    def memory(self, memory_id: object) -> Memory | None:
        return self._memories.get(str(memory_id))

    def trace(
        self, evidence: Iterable[str | Turn] | None, retrieved: Iterable[str | Hit] | None
    ) -> Trace:
        """With evidence, the memories of its sessions and those retrieved; without, all."""
        if isinstance(evidence, str) or isinstance(retrieved, str):
            raise Refused("`evidence` and `retrieved` are lists, even of one item.")
        turns = tuple(map(self._turn, evidence or ()))
        hits = None if retrieved is None else self.ranked(retrieved)
        if not self._memories and hits != ():
            # Unless the search also came back empty, no writes means that none were noted.
            unrecorded = [turn.model_copy(update={"extraction_recorded": False}) for turn in turns]
            return Trace(evidence=tuple(unrecorded) or None, retrieved=hits)
        memories = self._memories.values()
        return Trace(
            evidence=turns or None,
            stores=tuple(dict.fromkeys(memory.store for memory in memories if memory.store)),
            memories=self._bearing_on(turns, hits or ()) if turns else tuple(memories),
            retrieved=hits,
        )

    @contextmanager
    def new_in_store(self) -> Iterator[tuple[Memory, ...] | None]:
        """A case's `whole_store`: all that is new since the last block that ended well, or None."""
        new = [m for m in self._memories.values() if self._handed_over.get(m.id) is not m]
        yield tuple(new) or None
        self._handed_over = dict(self._memories)

    def _bearing_on(self, evidence: tuple[Turn, ...], hits: tuple[Hit, ...]) -> tuple[Memory, ...]:
        turn_ids = {turn.id for turn in evidence}
        sessions = {(turn.session, turn.timestamp) for turn in evidence if turn.session}
        # However a session was cut into writes, a trace then holds the same memories.
        nearby = {t.id for t in self._turns.values() if (t.session, t.timestamp) in sessions}
        found = {hit.memory_id for hit in hits}
        written, others = [], []
        for memory in self._memories.values():
            if any(turn_ids.intersection(event.source_turns) for event in memory.events):
                written.append(memory)
            # A memory of unknown origin may well come from the evidence.
            elif (
                memory.id in found
                or not memory.events[0].source_turns
                or any(nearby.intersection(event.source_turns) for event in memory.events)
            ):
                others.append(memory)
        return (*written, *others)

    def ranked(self, retrieved: Iterable[str | Hit]) -> tuple[Hit, ...]:
        by_text = {m.events[-1].text: m.id for m in self._memories.values() if not m.deleted}
        hits = []
        for rank, found in enumerate(retrieved, 1):
            if not isinstance(found, str | Hit):
                kind = type(found).__name__
                raise Refused(f"A retrieved memory is a `Hit` or its text, not a {kind}.")
            hit = Hit(text=found) if isinstance(found, str) else found
            gaps = {"rank": hit.rank or rank, "memory_id": hit.memory_id or by_text.get(hit.text)}
            hits.append(hit.model_copy(update=gaps))
        return tuple(hits)

    def _turn(self, cited: str | Turn) -> Turn:
        if isinstance(cited, Turn):
            return cited
        if str(cited) not in self._turns:
            raise Refused(
                f"The evidence {cited!r} is no turn that this dialogue ingested. For a turn that "
                "the system was never given, pass the `Turn` itself."
            )
        return self._turns[str(cited)]

    def _known(self, memory_id: object) -> Memory:
        if memory := self.memory(memory_id):
            return memory
        raise Refused(
            f"No memory {str(memory_id)!r} was added in this dialogue. If it is older than the "
            "recording, `add` it first, outside `ingesting`."
        )

    def _event(
        self,
        operation: Operation,
        text: str,
        attributes: Mapping[str, str] | None = None,
        valid_from: str = "",
        valid_to: str = "",
    ) -> Event:
        if not isinstance(text, str):
            raise Refused(f"A memory's text is a string, not a {type(text).__name__}.")
        return Event(
            operation=operation,
            text=text,
            timestamp=self.current_turns[-1].timestamp if self.current_turns else self._date,
            source_turns=tuple(dict.fromkeys(turn.id for turn in self.current_turns)),
            attributes={name: str(value) for name, value in (attributes or {}).items()},
            valid_from=str(valid_from or ""),
            valid_to=str(valid_to or ""),
        )

    def _extend(self, memory_id: object, event: Event, *, sourced: bool = True) -> None:
        """A change that leaves the text takes neither words nor a date from the turns in hand."""
        if not sourced:
            event = event.model_copy(update={"source_turns": (), "timestamp": ""})
        memory = self._known(memory_id)
        self.adopt(memory.model_copy(update={"events": (*memory.events, event)}))
