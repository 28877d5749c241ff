"""MemEval's `subjects` records: any number of stores, with flat events or with entries."""

from annotations.core.importing.files import Item, parse
from annotations.core.importing.files.items import objects
from annotations.core.importing.traces.memeval import backends, classic, sessions
from annotations.core.importing.traces.memeval.backends import FlatEvent, SearchCandidate
from annotations.core.importing.traces.memeval.chains import RawWrite, writes
from annotations.core.importing.traces.memeval.shapes import (
    Entry,
    RawHit,
    RawQuestion,
    Store,
    key_of,
    store_name,
)
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Hit, Trace, Value


class EventSubject(Value):
    subject_id: str = ""
    retrieval: tuple[SearchCandidate, ...] | None = None
    memories: tuple[FlatEvent, ...] = ()


class EntrySubject(Value):
    subject_id: str = ""
    retrieval: tuple[RawHit, ...] | None = None
    memories: tuple[Entry, ...] = ()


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
                hits = [*(hits or ()), *backends.hits_of(each.retrieval, each.subject_id, system)]
        return system, backends.traced(system, steps, hits)


class EntryRecord(RawQuestion):
    subjects: tuple[EntrySubject, ...]
    answer_session_ids: tuple[str, ...] = ()

    def stores(self) -> list[Store]:
        return [Store(store_name(s.subject_id), s.memories, s.retrieval) for s in self.subjects]


def read(item: Item) -> CaseRecord:
    subjects = objects(item.fields.get("subjects"))
    memories = [memory for subject in subjects for memory in objects(subject.get("memories"))]
    record: EventRecord | EntryRecord
    if not memories or any("event" in memory for memory in memories):
        record = parse(EventRecord, item)
        system, trace = record.traced()
    elif all(map(sessions.is_session, memories)):
        record = parse(EntryRecord, item)
        system, trace = "", sessions.traced(record.stores(), record.answer_session_ids)
    else:
        record = parse(EntryRecord, item)
        system, trace = classic.traced(record.stores())
    setup = Setup(system=system) if system else None
    return record.case(key_of(item), trace, setup, fills_in_traps=True)
