"""MemEval's 2.0 event traces: every call made to the memory system and to the model."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from annotations.core.importing.dialogues.entries import LOCOMO, LONGMEMEVAL
from annotations.core.importing.files import Item, parse
from annotations.core.importing.traces.failures import failed
from annotations.core.importing.traces.hits import unscored
from annotations.core.importing.traces.memeval import backends
from annotations.core.importing.traces.memeval.backends import FlatEvent, SearchCandidate
from annotations.core.importing.traces.memeval.chains import RawWrite, writes
from annotations.core.importing.traces.memeval.shapes import RawQuestion
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Hit, Value

UPDATE = "memory_update"
RETRIEVAL = "memory_retrieval"
ASSEMBLY = "context_assembly"
GENERATION = "generation"

DATASETS = {"locomo": LOCOMO, "longmemeval": LONGMEMEVAL, "longmemeval_s": LONGMEMEVAL}
DEFAULT_FRAMEWORK = "fake"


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


NO_MANIFEST = Manifest()


def read(item: Item, manifest: Manifest = NO_MANIFEST) -> CaseRecord:
    envelope = parse(Envelope, item)
    key = envelope.record_id or envelope.trace_id
    qa, unfinished = envelope.qa, envelope.unfinished()
    responses = [qa.response, *(e.output.response for e in reversed(envelope.stage(GENERATION)))]
    if not unfinished and all(response is None for response in responses):
        raise item.bad("it is missing or null", "qa.response")
    setup = _setup(envelope, manifest)
    trace = backends.traced(setup.system, _steps(envelope), _hits(envelope, setup.system))
    question = RawQuestion(
        qa_question=qa.question,
        qa_answer=qa.answer,
        qa_response=next(filter(None, responses), ""),
        qa_category=qa.category,
        question_id=qa.question_id,
        question_date=qa.question_date or envelope.metadata.question_date or "",
    )
    case = question.case(key, trace, setup, fills_in_traps=True)
    return failed(case, unfinished.failure()) if unfinished else case


def _setup(envelope: Envelope, manifest: Manifest) -> Setup:
    framework = envelope.framework
    if framework in ("", DEFAULT_FRAMEWORK):
        framework = manifest.memory_backend or framework
    dataset = envelope.metadata.dataset or manifest.dataset_type
    model = next((e.input.model for e in envelope.stage(GENERATION)), None) or manifest.model
    top_k = next((e.input.top_k for e in envelope.stage(RETRIEVAL)), None) or manifest.top_k
    return Setup(
        system=backends.SYSTEMS.get(framework, framework),
        base_model=model,
        dataset=DATASETS.get(dataset, dataset),
        retrieval=f"top_k={top_k}" if top_k else "",
    )


def _steps(envelope: Envelope) -> dict[str, list[RawWrite]]:
    steps: dict[str, list[RawWrite]] = {}
    for call in envelope.stage(UPDATE):
        steps.setdefault(call.input.subject_id or envelope.subject_id, []).extend(
            event.step(call.turn_id or "", call.input.metadata.timestamp or "")
            for event in writes(call.output.events)
        )
    return steps


def _hits(envelope: Envelope, system: str) -> list[Hit] | None:
    searches = envelope.stage(RETRIEVAL)
    hits: list[Hit] = []
    for call in searches:
        store = call.input.subject_id or envelope.subject_id
        found = backends.hits_of(call.output.candidates, store, system)
        hits += found if call.metrics.score_available else unscored(found)
    for call in reversed(envelope.stage(ASSEMBLY)):
        if call.output.context_items is not None:
            return _shown(hits, call.output.context_items)
    return hits if searches else None


def _shown(candidates: Sequence[Hit], items: Sequence[str | dict[str, Any]]) -> list[Hit]:
    """The candidates that reached the model. Their own `selected` flag is never set."""
    left = dict(enumerate(candidates))
    by_text: dict[str, deque[int]] = defaultdict(deque)
    by_id: dict[str, deque[int]] = defaultdict(deque)
    for n in sorted(left, key=lambda n: -len(left[n].text)):
        by_text[left[n].text].append(n)
        by_id[left[n].memory_id or ""].append(n)
    lengths = list(dict.fromkeys(map(len, filter(None, by_text))))
    shown = []
    for item in items:
        fields = {"memory": item} if isinstance(item, str) else item
        text = str(fields.get("memory") or fields.get("text") or fields.get("content") or "")
        memory_id = fields.get("memory_id")
        if text:
            found = _longest_within(text, lengths, by_text, left)
        else:
            named = memory_id and isinstance(memory_id, str)
            found = _first_left(by_id[str(memory_id)], left) if named else None
        if found is not None:
            shown.append(left.pop(found))
        elif text:
            shown.append(Hit(text=text))
    return shown


def _longest_within(
    text: str, lengths: list[int], by_text: dict[str, deque[int]], left: dict[int, Hit]
) -> int | None:
    """An item may dress its memory with a date or a bullet."""
    # Looking up the item's parts pays only where there are fewer of them than candidates.
    if sum(len(text) - n + 1 for n in lengths if n <= len(text)) < len(by_text):
        parts = (text[at : at + n] for n in lengths for at in range(len(text) - n + 1))
        within = [part for part in parts if part in by_text]
    else:
        within = [words for words in by_text if words and words in text]
    firsts = [n for words in within if (n := _first_left(by_text[words], left)) is not None]
    return min(firsts, key=lambda n: (-len(left[n].text), n), default=None)


def _first_left(positions: deque[int], left: dict[int, Hit]) -> int | None:
    while positions and positions[0] not in left:
        positions.popleft()
    return positions[0] if positions else None
