"""The shapes that MemEval's trace files share.

A record has dozens of events and hits. They are dataclasses and dicts, which pydantic checks as
part of the record, because models take much longer to build and to read.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, NotRequired

from pydantic import Field, StringConstraints
from typing_extensions import TypedDict

from annotations.core.importing.dialogues.entries import is_trap, reference
from annotations.core.importing.files import Item
from annotations.core.importing.traces.hits import HITS
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Hit, Trace, Value

MEM0 = "mem0"
A_MEM = "A-mem"
MEMORY_OS = "MemoryOS"
OPENCLAW = "OpenClaw"


@dataclass(frozen=True, slots=True)
class Note:
    """An A-mem memory."""

    content: str = ""
    keywords: list[str] | str = ""
    tags: list[str] | str = ""
    context: str = ""

    def attributes(self) -> dict[str, str]:
        kept = {"keywords": self.keywords, "tags": self.tags, "context": self.context}
        return {name: v if isinstance(v, str) else ", ".join(v) for name, v in kept.items() if v}


@dataclass(frozen=True, slots=True)
class RawEvent:
    id: str | None = None
    event: Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True)] = ""
    memory: str | Note = ""
    previous_memory: str | Note | None = None
    file: str = ""
    error: str = ""
    """The marker that stands in for the events of a session that had none."""

    @property
    def text(self) -> str:
        return self.memory if isinstance(self.memory, str) else self.memory.content

    def attributes(self) -> dict[str, str]:
        return {} if isinstance(self.memory, str) else self.memory.attributes()


@dataclass(frozen=True, slots=True)
class Entry:
    """What one store made of one evidence turn, or of one session."""

    evidence_sentence: str = ""
    time_stamp: str = ""
    session_id: str = ""
    has_answer: bool = False
    initial_results: tuple[RawEvent, ...] = ()
    update_chain: tuple[RawEvent, ...] = ()
    error: str = ""


@dataclass(frozen=True, slots=True)
class Person:
    name: str = ""
    memories: tuple[Entry, ...] = ()


class RawHit(TypedDict):
    """The fields of a `Hit` that a file gives."""

    text: Annotated[str, Field(validation_alias="memory")]
    timestamp: NotRequired[str]
    score: NotRequired[float | None]
    memory_id: NotRequired[Annotated[str | None, Field(validation_alias="file")]]


class Store(NamedTuple):
    name: str
    entries: Sequence[Entry]
    hits: Sequence[RawHit] | None


class RawQuestion(Value):
    qa_question: str = Field(min_length=1)
    qa_answer: str
    qa_response: str
    qa_category: str = Field("", max_length=100)
    question_id: str = Field("", max_length=200)
    question_date: str = Field("", max_length=200)

    def case(
        self, key: str, trace: Trace, setup: Setup | None, *, fills_in_traps: bool = False
    ) -> CaseRecord:
        answer, trap = self.qa_answer, ""
        if fills_in_traps and is_trap(self.qa_question, self.qa_category):
            answer, trap = "", answer
        return CaseRecord(
            id=key,
            question=self.qa_question,
            response=self.qa_response,
            **reference(answer, self.qa_category, self.question_id, trap),
            question_id=self.question_id,
            question_date=self.question_date,
            setup=setup,
            trace=trace,
        )


class TwoSpeakers(RawQuestion):
    """A record with a store for each speaker."""

    person1: Person = Person()
    person2: Person = Person()
    speaker_1_memories: tuple[RawHit, ...] | None = None
    speaker_2_memories: tuple[RawHit, ...] | None = None

    def stores(self) -> list[Store]:
        return [
            Store(store_name(self.person1.name), self.person1.memories, self.speaker_1_memories),
            Store(store_name(self.person2.name), self.person2.memories, self.speaker_2_memories),
        ]


def key_of(item: Item) -> str:
    """MemEval's own key for a record: its conversation, and its position there."""
    if item.key is not None:
        return f"{item.key}_{item.position}"
    return str(item.value.get("trace_id") or item.value.get("question_id") or item.position)


def store_name(name: str) -> str:
    """The runners add the conversation's number to a speaker's name."""
    speaker, _, number = name.rpartition("_")
    return speaker if speaker and number.isdigit() else name


def names(stores: Iterable[Store]) -> tuple[str, ...]:
    return tuple(store.name for store in stores if store.name)


def retrieved(stores: Sequence[Store]) -> tuple[Hit, ...] | None:
    if all(store.hits is None for store in stores):
        return None
    return HITS.validate_python(
        {**hit, "store": store.name, "rank": rank}
        for store in stores
        for rank, hit in enumerate(store.hits or (), 1)
    )
