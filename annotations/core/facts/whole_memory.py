"""Every memory that the cases of one dialogue show, for people to search.

The tracer does not read it. Over hundreds of memories, words match by chance too often.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b

from annotations.core.facts.query import Match, Query, with_dates
from annotations.core.records import CaseRecord
from annotations.core.trace import Event, Hit, Memory, Operation, Trace, Turn

PREFIX = "s"
_MOST_PREFIXES = 8


@dataclass
class KnownMemory:
    ref: str
    """What cites it. It stays the same when more of the dialogue's cases are imported."""
    memory: Memory
    sources: list[Turn] = field(default_factory=list)
    only_retrieved: bool = False
    """It came back for some question, and no trace shows how it was written."""

    @cached_property
    def words(self) -> str:
        events = self.memory.events
        texts = [with_dates(event.text, event.timestamp) for event in events]
        texts += (value for event in events for value in event.attributes.values())
        return "\n".join(dict.fromkeys(texts))

    @property
    def turn_ids(self) -> list[str]:
        events = self.memory.events
        return list(dict.fromkeys(name for event in events for name in event.source_turns))

    def names(self, ids_by_text: dict[str | None, str]) -> list[str]:
        return [self.ref, *self.turn_ids, *(ids_by_text.get(t.text, "") for t in self.sources)]


class WholeMemory:
    def __init__(self, records: Iterable[CaseRecord]) -> None:
        self.memories: dict[str, KnownMemory] = {}
        self.cases = 0
        self.is_whole = False
        """Whether the store itself was recorded, and not only what each question touched."""
        hits: dict[str, Hit] = {}
        for record in records:
            self.cases += 1
            self.is_whole |= record.whole_store is not None
            for memory in (*(record.trace.memories or ()), *(record.whole_store or ())):
                self._add(memory, record.trace)
            hits |= {hit.text: hit for hit in record.trace.retrieved or ()}
        written = Originals(Trace(memories=tuple(each.memory for each in self.memories.values())))
        for hit in hits.values():
            if not written.of([hit]):
                event = Event(operation=Operation.ADD, **hit.model_dump())
                self._add(Memory(id="", store=hit.store, events=(event,)), None)

    def search(self, query: str, dialogue: Iterable[Turn] = ()) -> list[tuple[KnownMemory, bool]]:
        """Those with most of the words first, each with whether it has them all."""
        memories, ids = self.memories.values(), {turn.text: turn.id for turn in dialogue}
        entries = [(each.names(ids), each.words) for each in memories]
        # The last entry keeps the id of a turn that wrote no memory from being taken for words.
        *scores, _ = Query(query).scores([*entries, (ids.values(), "")])
        scored = sorted(zip(scores, memories, strict=True), key=lambda each: each[0], reverse=True)
        return [(known, match is Match.ALL) for (match, _), known in scored if match]

    def _add(self, memory: Memory, trace: Trace | None) -> None:
        identity = repr((memory.id, memory.events[0].text)).encode()
        ref = PREFIX + blake2b(identity, digest_size=5).hexdigest()
        known = self.memories.setdefault(ref, KnownMemory(ref, memory, only_retrieved=not trace))
        if len(memory.events) > len(known.memory.events):
            known.memory = memory
        # Some formats number the turns afresh in each case, so only its own trace can name them.
        named = {turn for event in memory.events for turn in event.source_turns}
        for turn in trace.evidence or () if trace else ():
            if turn.id in named and turn.text not in {None, *(t.text for t in known.sources)}:
                known.sources.append(turn)


class Originals:
    """Most systems return no ids, and some put a prefix such as a date before the stored words."""

    def __init__(self, trace: Trace) -> None:
        self._memories = trace.memories or ()
        self._by_id: dict[str | None, set[int]] = defaultdict(set)
        self._by_text: dict[str, set[int]] = defaultdict(set)
        for position, memory in enumerate(self._memories):
            self._by_id[memory.id].add(position)
            for event in memory.events:
                self._by_text[event.text].add(position)

    def of(self, hits: Iterable[Hit]) -> list[str]:
        """The memories' references, in the trace's order."""
        found: set[int] = set()
        for memory_id, store, text in {(hit.memory_id, hit.store, hit.text) for hit in hits}:
            found |= self._by_id.get(memory_id, set())
            for prefixes in range(min(text.count(": "), _MOST_PREFIXES) + 1):
                worded = self._by_text.get(text.split(": ", prefixes)[-1], ())
                found.update(
                    n for n in worded if not store or self._memories[n].store in (store, "")
                )
        return [f"m{position + 1}" for position in sorted(found)]
