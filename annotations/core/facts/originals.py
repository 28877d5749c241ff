"""Which stored memories a retrieved one is a copy of."""

from collections import defaultdict
from collections.abc import Iterable

from annotations.core.trace import Hit, Trace

_MOST_PREFIXES = 8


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
