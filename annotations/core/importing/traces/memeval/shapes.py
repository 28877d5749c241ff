"""The shapes that MemEval's trace files share.

A record has dozens of events and hits. They are dataclasses and dicts, which pydantic checks as
part of the record, because models take much longer to build and to read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NotRequired

from pydantic import Field, StringConstraints, field_validator
from typing_extensions import TypedDict

from annotations.core.importing.dialogues.entries import is_trap, reference
from annotations.core.importing.files import Item
from annotations.core.importing.files.items import at
from annotations.core.importing.traces.hits import HITS
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Hit, Trace, Value

A_MEM = "A-mem"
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


class RawHit(TypedDict):
    """The fields of a `Hit` that a file gives."""

    text: Annotated[str, Field(validation_alias="memory")]
    timestamp: NotRequired[str]
    score: NotRequired[float | None]
    memory_id: NotRequired[Annotated[str | None, Field(validation_alias="file")]]


class Store(Value):
    """A speaker's or a subject's memory."""

    name: str = at("subject_id", "name", default="")
    entries: tuple[Entry, ...] = at("memories", default=())
    hits: tuple[RawHit, ...] | None = at("retrieval", default=None)

    @field_validator("name")
    @classmethod
    def _unnumbered(cls, name: str) -> str:
        """The runners add the conversation's number to a speaker's name."""
        speaker, _, number = name.rpartition("_")
        return speaker if speaker and number.isdigit() else name


class RawQuestion(Value):
    qa_question: str = Field(min_length=1)
    qa_answer: str
    qa_response: str
    qa_category: str = Field("", max_length=100)
    question_id: str = Field("", max_length=200)
    question_date: str = Field("", max_length=200)
    answer_session_ids: tuple[str, ...] = ()

    def case(self, key: str, trace: Trace, setup: Setup | None, traps: bool = False) -> CaseRecord:
        """With `traps`, the file gives an adversarial question's tempting answer as its own."""
        answer, trap = self.qa_answer, ""
        if traps and is_trap(self.qa_question, self.qa_category):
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

    person1: Store = Field(default_factory=Store)
    person2: Store = Field(default_factory=Store)
    speaker_1_memories: tuple[RawHit, ...] | None = None
    speaker_2_memories: tuple[RawHit, ...] | None = None

    def stores(self) -> list[Store]:
        both = (self.person1, self.speaker_1_memories), (self.person2, self.speaker_2_memories)
        return [store.model_copy(update={"hits": hits}) for store, hits in both]


def key_of(item: Item) -> str:
    """MemEval's own key for a record: its conversation, and its position there."""
    if item.key is not None:
        return f"{item.key}_{item.position}"
    return str(item.value.get("trace_id") or item.value.get("question_id") or item.position)


def retrieved(stores: Sequence[Store]) -> tuple[Hit, ...] | None:
    if all(store.hits is None for store in stores):
        return None
    return HITS.validate_python(
        {**hit, "store": store.name, "rank": rank}
        for store in stores
        for rank, hit in enumerate(store.hits or (), 1)
    )
