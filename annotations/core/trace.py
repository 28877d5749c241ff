"""The one model of a trace. Every reader yields it; pages and judges read nothing else.

Throughout, `None` means that something was not recorded, and an empty tuple that it was
recorded and there was nothing. Timestamps stay as the source wrote them.
"""

from collections.abc import Iterator
from enum import IntFlag, StrEnum
from math import isfinite
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_serializer


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)


class Documented(Value):
    # Its fields' docstrings go into a published schema. Reading them slows start-up.
    model_config = ConfigDict(use_attribute_docstrings=True)


class Speaking(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"


class Turn(Documented):
    """One utterance of the dialogue, or a whole session where the source is no finer."""

    id: str
    text: str | None = None
    """Null where the trace points at a turn without holding its words."""
    speaker: str = ""
    role: Speaking | None = None
    timestamp: str = ""
    session: str = ""
    caption: str = ""
    """What a photo shared in this turn shows."""
    extraction_recorded: bool = True
    """False where the trace cannot say what the memory system made of this turn."""
    from_dataset: bool = False
    """True where the words come from the dataset, because the trace omitted them."""
    found_by_words: bool = Field(False, exclude_if=lambda found: not found)
    """True for evidence that nobody named, and that was found by matching words."""


class Message(Documented):
    """A message as the OpenAI API has it. Its other fields, such as `tool_calls`, are kept."""

    model_config = ConfigDict(extra="allow")

    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: str | list[str | dict[str, Any]] | None = None
    name: str | None = None
    timestamp: str = ""

    @field_validator("role", mode="before")
    @classmethod
    def _as_keyword(cls, role: object) -> str:
        return str(role).strip().lower()

    @model_serializer
    def _as_given(self) -> dict[str, Any]:
        return {name: value for name, value in self if name in self.model_fields_set}


class Operation(StrEnum):
    ADD = "add"
    UPDATE = "update"
    DELETE = "delete"
    INVALIDATE = "invalidate"
    """The memory is kept, but marked as holding only until `valid_to`."""
    LINK = "link"
    """The memory was tied to another; its text is untouched."""


ENDINGS = (Operation.DELETE, Operation.INVALIDATE)
"""The writes that end a memory."""


class Event(Documented):
    """One write to a memory."""

    operation: Operation
    text: str
    """The memory after the write; for a deletion, what was deleted."""
    previous_text: str | None = None
    """Needed only where it is not the text of the event before."""
    timestamp: str = ""
    source_turns: tuple[str, ...] = ()
    """Ids of the turns, or of the session, being ingested. They need not be evidence."""
    attributes: dict[str, str] = Field(default_factory=dict)
    """What the system keeps beside the text, such as keywords, tags and context."""
    valid_from: str = ""
    valid_to: str = ""


class Memory(Documented):
    """One stored memory and its update chain, oldest event first."""

    id: str
    store: str = ""
    events: tuple[Event, ...] = Field(min_length=1)

    @property
    def deleted(self) -> bool:
        return self.events[-1].operation is Operation.DELETE


class Hit(Documented):
    """One retrieved memory."""

    text: str
    store: str = ""
    rank: int | None = None
    """From 1, in the ranking that the system made: one per store, or one for all."""
    score: float | None = None
    """A similarity, higher being closer. Never a placeholder or a distance."""
    timestamp: str = ""
    memory_id: str | None = None
    valid_from: str = ""
    valid_to: str = ""

    @field_validator("score")
    @classmethod
    def _finite(cls, score: float | None) -> float | None:
        return score if score is not None and isfinite(score) else None


class Recorded(IntFlag):
    """The stages that a trace shows. The values are stored. With none, there is no trace."""

    EXTRACTION = 1
    UPDATE = 2
    RETRIEVAL = 4
    UTILIZATION = RETRIEVAL
    ALL = EXTRACTION | UPDATE | RETRIEVAL
    ONLY_KEPT = 8
    """What came of extraction and update together, without either."""


class Write(NamedTuple):
    """An event, with its memory and its reference."""

    ref: str
    memory: Memory
    event: Event


class Trace(Documented):
    """What was said, what was stored, how it changed, and what came back.

    Labels and verdicts cite entries by position: `e2` is the second evidence turn, `m3` the
    third memory, `m3.2` its second event, and `r5` the fifth retrieved memory.
    """

    evidence: tuple[Turn, ...] | None = None
    """The turns that the reference answer rests on."""
    stores: tuple[str, ...] = ()
    """Every store that read the dialogue, those that wrote nothing included."""
    memories: tuple[Memory, ...] | None = None
    updates_recorded: bool = True
    """False where memories were recorded as first written, and later changes were not."""
    history_recorded: bool = Field(True, exclude_if=bool)
    """False where memories were recorded as they stood in the end, and earlier writes were not."""
    retrieved: tuple[Hit, ...] | None = None
    below_cutoff: tuple[Hit, ...] | None = Field(None, exclude_if=lambda hits: hits is None)
    """The next hits of the ranking, each with its rank. The model did not see them."""

    @property
    def shows_store(self) -> bool:
        """Whether it has the memories as they stood when the question was asked."""
        return self.memories is not None and self.updates_recorded

    def cited_turns(self) -> Iterator[tuple[str, Turn]]:
        return ((f"e{n}", turn) for n, turn in enumerate(self.evidence or (), 1))

    def cited_memories(self) -> Iterator[tuple[str, Memory]]:
        return ((f"m{n}", memory) for n, memory in enumerate(self.memories or (), 1))

    def cited_hits(self) -> Iterator[tuple[str, Hit]]:
        return ((f"r{n}", hit) for n, hit in enumerate(self.retrieved or (), 1))

    def writes(self) -> Iterator[Write]:
        for ref, memory in self.cited_memories():
            for n, event in enumerate(memory.events, 1):
                yield Write(f"{ref}.{n}", memory, event)

    def initial_writes(self) -> list[Write]:
        """The initial memories: what was written on reading the evidence.

        A trace that does not tie events to evidence gives every memory's first event.
        """
        if evidence := self.tied_evidence():
            return [w for w in self.writes() if evidence.intersection(w.event.source_turns)]
        return [write for write in self.writes() if write.event is write.memory.events[0]]

    def source_turns(self) -> set[str]:
        """The names of all the turns and sessions that some write was made of."""
        return {name for write in self.writes() for name in write.event.source_turns}

    def tied_evidence(self) -> set[str]:
        """The names that events know the evidence by. Empty if the trace does not tie the two."""
        if not any(write.event.source_turns for write in self.writes()):
            return set()
        recorded = [turn for turn in self.evidence or () if turn.extraction_recorded]
        return {name for turn in recorded for name in (turn.id, turn.session) if name}

    def recorded(self) -> "Recorded":
        read = not self.evidence or any(turn.extraction_recorded for turn in self.evidence)
        stages = {
            Recorded.EXTRACTION: self.memories is not None and read and self.history_recorded,
            Recorded.UPDATE: self.shows_store and self.history_recorded,
            Recorded.ONLY_KEPT: self.shows_store and not self.history_recorded,
            Recorded.RETRIEVAL: self.retrieved is not None,
        }
        return Recorded(sum(stage for stage, known in stages.items() if known))

    def entries(self) -> dict[str, str]:
        """The text of everything that can be cited, by its reference."""
        return {
            **{ref: turn.text or turn.caption for ref, turn in self.cited_turns()},
            **{ref: memory.events[-1].text for ref, memory in self.cited_memories()},
            **{write.ref: write.event.text for write in self.writes()},
            **{ref: hit.text for ref, hit in self.cited_hits()},
        }
