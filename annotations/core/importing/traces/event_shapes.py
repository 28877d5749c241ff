"""The shape of MemEval's 2.0 event traces."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from annotations.core.importing.traces.backends import FlatEvent, SearchCandidate
from annotations.core.trace import Value

UPDATE = "memory_update"
RETRIEVAL = "memory_retrieval"
ASSEMBLY = "context_assembly"
GENERATION = "generation"


class Metadata(Value):
    dataset: str = ""
    timestamp: str | None = None
    question_date: str | None = None


class Input(Value):
    subject_id: str = ""
    metadata: Metadata = Metadata()
    top_k: int | None = None
    model: str | None = None


class Output(Value):
    events: tuple[FlatEvent, ...] = ()
    candidates: tuple[SearchCandidate, ...] = ()
    context_items: tuple[str | dict[str, Any], ...] | None = None
    response: str | None = None


class Metrics(Value):
    score_available: bool = True


class Failure(Value):
    message: str = ""


class TraceEvent(Value):
    """One call that the runner made. Its own timestamp is the clock's, not the dialogue's."""

    event_id: str
    trace_id: str
    stage: str
    sequence: int
    turn_id: str | None = None
    parent_event_id: str | None = None
    status: str = "completed"
    input: Input = Input()
    output: Output = Output()
    metrics: Metrics = Metrics()
    error: Failure | str | None = None

    @field_validator("stage", "status")
    @classmethod
    def _as_keyword(cls, word: str) -> str:
        return word.strip().lower()

    @model_validator(mode="before")
    @classmethod
    def _attach_backend_results(cls, value: Any) -> Any:
        """Give each memory event its result from `raw`, the only place that has the extras."""
        try:
            results, output = value["raw"]["response"]["results"], value["output"]
            events = [
                {**event, "raw": result}
                for event, result in zip(
                    output["events"], _paired(output["events"], results), strict=True
                )
            ]
        except (AttributeError, KeyError, TypeError):
            return value
        return {**value, "output": {**output, "events": events}}

    def failure(self) -> str:
        message = self.error.message if isinstance(self.error, Failure) else self.error
        return f"{self.stage}: {message or self.status}"


def _paired(events: list[Any], results: list[Any]) -> list[Any]:
    if len(events) == len(results):
        return results
    by_id = {result.get("id"): result for result in results}
    return [by_id.get(event.get("memory_id")) for event in events]


class Qa(Value):
    question: str = Field(min_length=1)
    answer: str = ""
    category: str = Field("", max_length=100)
    response: str | None = None
    question_id: str = Field("", max_length=200)
    question_date: str = Field("", max_length=200)


class Envelope(Value):
    schema_version: str = "2.0"
    record_id: str = ""
    trace_id: str
    subject_id: str = ""
    framework: str = ""
    metadata: Metadata = Metadata()
    qa: Qa
    events: tuple[TraceEvent, ...]

    @field_validator("schema_version")
    @classmethod
    def _is_version_2(cls, version: str) -> str:
        if version.partition(".")[0] != "2":
            raise ValueError(f"only version 2 of event traces is known, and this is {version[:20]}")
        return version

    @model_validator(mode="after")
    def _events_fit_together(self) -> Self:
        ids = {event.event_id for event in self.events}
        if len(ids) < len(self.events):
            raise ValueError("two events have the same event_id")
        for n, event in enumerate(self.events):
            if event.trace_id != self.trace_id:
                raise ValueError(f"events[{n}].trace_id is that of another trace")
            if n and event.sequence <= self.events[n - 1].sequence:
                raise ValueError(f"events[{n}].sequence is not above the one before")
            if event.parent_event_id and event.parent_event_id not in ids:
                raise ValueError(f"events[{n}].parent_event_id names no event of this trace")
        return self

    def stage(self, name: str) -> list[TraceEvent]:
        return [e for e in self.events if e.stage == name and e.status == "completed"]

    def unfinished(self) -> TraceEvent | None:
        """A call that failed or never ended, and that no retry made good."""
        last = {(e.stage, e.turn_id, e.input.subject_id): e for e in self.events}
        return next((event for event in last.values() if event.status != "completed"), None)


class Manifest(Value):
    """A run directory's description of its run."""

    dataset_type: str = ""
    memory_backend: str = ""
    model: str = ""
    top_k: int | None = None
