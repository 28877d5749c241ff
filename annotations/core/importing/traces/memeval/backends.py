"""MemEval's 2.0 runner: what each backend means by its events and hits, and `subjects` records."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import model_validator

from annotations.core.importing.files import Item, parse
from annotations.core.importing.files.items import objects
from annotations.core.importing.traces.hits import MEM0, similarities_only, unscored
from annotations.core.importing.traces.memeval import classic
from annotations.core.importing.traces.memeval.chains import RawWrite, chained, writes
from annotations.core.importing.traces.memeval.shapes import (
    A_MEM,
    OPENCLAW,
    Note,
    RawEvent,
    RawQuestion,
    Store,
    key_of,
)
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Hit, Trace, Value

MEMORY_OS = "MemoryOS"
SYSTEMS = {"mem0": MEM0, "amem": A_MEM, "memoryos": MEMORY_OS, "openclaw": OPENCLAW}
MESSAGE_PAIR = re.compile(r".+:turn\d+")


@dataclass(frozen=True, slots=True)
class FlatEvent(RawEvent):
    """An event with whatever the backend added to it, which the runner keeps under `raw`."""

    session_id: str = ""
    timestamp: str = ""
    keywords: list[str] | str = ""
    tags: list[str] | str = ""
    context: str = ""
    changed_fields: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _flatten(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        extras = value["raw"] if isinstance(value.get("raw"), dict) else {}
        fields = {name: v for name, v in (*extras.items(), *value.items()) if v is not None}
        fields["id"] = fields.get("memory_id", fields.get("id"))
        if fields.get("changed_fields") == ["links"]:
            fields["event"] = "STRENGTHEN"
        return fields

    def attributes(self) -> dict[str, str]:
        own = Note(keywords=self.keywords, tags=self.tags, context=self.context)
        return own.attributes() or RawEvent.attributes(self)

    def step(self, session: str = "", timestamp: str = "") -> RawWrite:
        session = self.session_id or session
        return RawWrite(self, self.timestamp or timestamp, (session,) if session else ())

    def system(self) -> str:
        """The backend, where the event betrays it."""
        if self.file:
            return OPENCLAW
        if self.changed_fields or self.attributes():
            return A_MEM
        return MEMORY_OS if MESSAGE_PAIR.fullmatch(self.id or "") else ""


class SearchCandidate(Value):
    memory: str
    timestamp: str | None = None
    score: float | None = None
    file: str | None = None
    memory_id: str | None = None
    rank: int | None = None


def hits_of(candidates: Sequence[SearchCandidate], store: str, system: str) -> tuple[Hit, ...]:
    """One search's results. MemoryOS lists its kinds of memory in turn, which is no ranking."""
    hits = [
        Hit(
            text=found.memory,
            store=store,
            rank=None if system == MEMORY_OS else found.rank or position,
            score=found.score,
            timestamp=found.timestamp or "",
            memory_id=found.file or (None if system in (MEMORY_OS, OPENCLAW) else found.memory_id),
        )
        for position, found in enumerate(candidates, 1)
    ]
    # A-mem's scores are distances, and MemoryOS's are placeholders.
    return unscored(hits) if system in (A_MEM, MEMORY_OS) else similarities_only(hits)


def traced(
    system: str, steps: Mapping[str, Sequence[RawWrite]], hits: Sequence[Hit] | None
) -> Trace:
    """The trace of these stores' steps. The runner records no evidence."""
    memories = (m for store, own in steps.items() for m in chained(store, own))
    stores = dict.fromkeys([*steps, *(hit.store for hit in hits or ())])
    return Trace(
        stores=tuple(filter(None, stores)),
        memories=tuple(memories) if steps else None,
        updates_recorded=system != MEMORY_OS,
        retrieved=None if hits is None else tuple(hits),
    )


class EventSubject(Value):
    subject_id: str = ""
    retrieval: tuple[SearchCandidate, ...] | None = None
    memories: tuple[FlatEvent, ...] = ()


class EventRecord(RawQuestion):
    subjects: tuple[EventSubject, ...]

    def traced(self) -> tuple[str, Trace]:
        events = (event for subject in self.subjects for event in subject.memories)
        system = next(filter(None, map(FlatEvent.system, events)), "")
        steps: dict[str, list[RawWrite]] = {}
        hits: list[Hit] | None = None
        for each in self.subjects:
            # An empty list is also what the runner writes where it recorded no ingestion.
            if each.memories:
                steps[each.subject_id] = [event.step() for event in writes(each.memories)]
            if each.retrieval is not None:
                hits = [*(hits or ()), *hits_of(each.retrieval, each.subject_id, system)]
        return system, traced(system, steps, hits)


class EntryRecord(RawQuestion):
    subjects: tuple[Store, ...]


def read_subjects(item: Item) -> CaseRecord:
    """A record with any number of stores, which hold flat events, sessions or classic entries."""
    subjects = objects(item.fields.get("subjects"))
    memories = [memory for subject in subjects for memory in objects(subject.get("memories"))]
    record: EventRecord | EntryRecord
    if not memories or any("event" in memory for memory in memories):
        record = parse(EventRecord, item)
        system, trace = record.traced()
    elif all(map(classic.is_session, memories)):
        record = parse(EntryRecord, item)
        system, trace = "", classic.traced_by_session(record.subjects, record.answer_session_ids)
    else:
        record = parse(EntryRecord, item)
        system, trace = classic.traced_by_turn(record.subjects)
    return record.case(key_of(item), trace, Setup(system=system) if system else None, traps=True)
