"""MemEval's 2.0 runs: their folder, and its traces of every call to the memory and the model."""

from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from typing import Annotated, Any, Self

from pydantic import ConfigDict, StringConstraints, field_validator, model_validator

from annotations.core.batches import by_key
from annotations.core.errors import BadFile
from annotations.core.importing.dialogues.entries import LOCOMO, LONGMEMEVAL
from annotations.core.importing.files import Item, UserFile, json_items, parse
from annotations.core.importing.files.items import at, first_fields
from annotations.core.importing.files.json_reader import JsonReader
from annotations.core.importing.inputs import Notice, Result
from annotations.core.importing.traces.failures import failed, failed_run
from annotations.core.importing.traces.hits import unscored
from annotations.core.importing.traces.memeval import backends
from annotations.core.importing.traces.memeval.backends import FlatEvent, SearchCandidate
from annotations.core.importing.traces.memeval.chains import RawWrite, writes
from annotations.core.importing.traces.memeval.shapes import RawQuestion
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Hit, Value

RETRIEVAL = "memory_retrieval"
GENERATION = "generation"
DATASETS = {"locomo": LOCOMO, "longmemeval": LONGMEMEVAL, "longmemeval_s": LONGMEMEVAL}
DEFAULT_FRAMEWORK = "fake"
Keyword = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]


class Output(Value):
    events: tuple[FlatEvent, ...] = ()
    candidates: tuple[SearchCandidate, ...] = ()
    context_items: tuple[str | dict[str, Any], ...] | None = None
    response: str | None = None


class TraceEvent(Value):
    """One call that the runner made. Its own timestamp is the clock's, not the dialogue's."""

    event_id: str
    trace_id: str
    stage: Keyword
    sequence: int
    turn_id: str | None = None
    parent_event_id: str | None = None
    status: Keyword = "completed"
    subject_id: str = at("input.subject_id", default="")
    said_at: str | None = at("input.metadata.timestamp", default=None)
    top_k: int | None = at("input.top_k", default=None)
    model: str | None = at("input.model", default=None)
    output: Output = Output()
    has_scores: bool = at("metrics.score_available", default=True)
    error: Any = at("error.message", "error", default="")

    @model_validator(mode="before")
    @classmethod
    def _attach_backend_results(cls, value: Any) -> Any:
        """Give each memory event its result from `raw`, the only place that has the extras."""
        try:
            results, events = value["raw"]["response"]["results"], value["output"]["events"]
            if len(events) != len(results):
                by_id = {result.get("id"): result for result in results}
                results = [by_id.get(event.get("memory_id")) for event in events]
            events = [{**event, "raw": raw} for event, raw in zip(events, results, strict=True)]
        except (AttributeError, KeyError, TypeError):
            return value
        return value | {"output": value["output"] | {"events": events}}


class Qa(RawQuestion):
    model_config = ConfigDict(alias_generator=lambda name: name.removeprefix("qa_"))

    qa_answer: str = ""
    qa_response: str = ""


class Envelope(Value):
    schema_version: str = "2.0"
    record_id: str = ""
    trace_id: str
    subject_id: str = ""
    framework: str = ""
    dataset: str = at("metadata.dataset", default="")
    question_date: str | None = at("metadata.question_date", default=None)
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
        last = {(e.stage, e.turn_id, e.subject_id): e for e in self.events}
        return next((event for event in last.values() if event.status != "completed"), None)


class Manifest(Value):
    """A run directory's description of its run."""

    dataset_type: str = ""
    memory_backend: str = ""
    model: str = ""
    top_k: int | None = None


def read(item: Item, manifest: Manifest | None = None) -> CaseRecord:
    envelope = parse(Envelope, item)
    qa, unfinished = envelope.qa, envelope.unfinished()
    given = [e.output.response for e in envelope.stage(GENERATION) if e.output.response is not None]
    if not (unfinished or given or "qa_response" in qa.model_fields_set):
        raise item.bad("it is missing or null", "qa.response")
    response = qa.qa_response or next(filter(None, reversed(given)), "")
    date = qa.question_date or envelope.question_date or ""
    qa = qa.model_copy(update={"qa_response": response, "question_date": date})
    setup = _setup(envelope, manifest or Manifest())
    steps: dict[str, list[RawWrite]] = {}
    for call in envelope.stage("memory_update"):
        made = (e.step(call.turn_id or "", call.said_at or "") for e in writes(call.output.events))
        steps.setdefault(call.subject_id or envelope.subject_id, []).extend(made)
    trace = backends.traced(setup.system, steps, _hits(envelope, setup.system))
    case = qa.case(envelope.record_id or envelope.trace_id, trace, setup, traps=True)
    if unfinished:
        return failed(case, f"{unfinished.stage}: {unfinished.error or unfinished.status}")
    return case


def _setup(envelope: Envelope, manifest: Manifest) -> Setup:
    framework = envelope.framework
    if framework in ("", DEFAULT_FRAMEWORK):
        framework = manifest.memory_backend or framework
    dataset = envelope.dataset or manifest.dataset_type
    model = next((e.model for e in envelope.stage(GENERATION)), None) or manifest.model
    top_k = next((e.top_k for e in envelope.stage(RETRIEVAL)), None) or manifest.top_k
    return Setup(
        system=backends.SYSTEMS.get(framework, framework),
        base_model=model,
        dataset=DATASETS.get(dataset, dataset),
        retrieval=f"top_k={top_k}" if top_k else "",
    )


def _hits(envelope: Envelope, system: str) -> list[Hit] | None:
    searches = envelope.stage(RETRIEVAL)
    hits: list[Hit] = []
    for call in searches:
        store = call.subject_id or envelope.subject_id
        found = backends.hits_of(call.output.candidates, store, system)
        hits += found if call.has_scores else unscored(found)
    for call in reversed(envelope.stage("context_assembly")):
        if call.output.context_items is not None:
            return list(_shown(hits, call.output.context_items))
    return hits if searches else None


def _shown(candidates: Sequence[Hit], items: Sequence[str | dict[str, Any]]) -> Iterator[Hit]:
    """The candidates that reached the model. Their own `selected` flag is never set."""
    left = {text: deque(hits) for text, hits in by_key((h.text, h) for h in candidates).items()}
    by_id = {hit.memory_id: hit for hit in reversed(candidates) if hit.memory_id}
    lengths = set(map(len, left))
    for item in items:
        fields = {"memory": item} if isinstance(item, str) else item
        if text := str(fields.get("memory") or fields.get("text") or fields.get("content") or ""):
            found = max(filter(left.get, _within(text, left, lengths)), key=len, default="")
            yield left[found].popleft() if found else Hit(text=text)
        elif hit := by_id.pop(str(fields.get("memory_id")), None):
            yield hit


def _within(text: str, memories: Collection[str], lengths: set[int]) -> Iterator[str]:
    """An item may dress its memory with a date or a bullet."""
    # Looking up the item's parts pays only where there are fewer of them than candidates.
    if sum(len(text) - n + 1 for n in lengths if n <= len(text)) < len(memories):
        return (text[start : start + n] for n in lengths for start in range(len(text) - n + 1))
    return (memory for memory in memories if memory in text)


TRACE_FILES = ("traces.jsonl", "legacy_traces.jsonl", "legacy_trace.json")
"""The same cases three times over, the fullest first."""
ERRORS = "errors.jsonl"


def traces_in(folder: UserFile) -> UserFile | None:
    return next(filter(None, (_file(folder, name) for name in TRACE_FILES)), None)


def is_run(source: UserFile) -> bool:
    files = source.files() if source.is_folder() else ()
    return any(each.path.name.removesuffix(".gz") in (*TRACE_FILES, ERRORS) for each in files)


def manifest_of(folder: UserFile) -> Manifest:
    file = _file(folder, "manifest.json")
    return parse(Manifest, Item(first_fields(file), file.name, "record 1")) if file else Manifest()


def failures_in(folder: UserFile) -> Iterator[Result]:
    """The questions that failed, except those that a resumed run went on to answer."""
    if errors := _file(folder.quietly(), ERRORS):
        traces = json_items(file) if (file := traces_in(folder.quietly())) else ()
        answered = {_record_id(item) or _record_id(item, "trace_id") for item in traces}
        for item in log_items(errors):
            if isinstance(item, BadFile):
                yield item
            elif isinstance(item, Item) and (name := _record_id(item)) and name not in answered:
                yield failed_run(name, item.fields.get("error"))


def log_items(source: UserFile) -> Iterator[Item | BadFile | Notice]:
    """Each question's last record: a rerun repeats ids, and rewrites the manifest to match."""
    left: Counter[str | None] = Counter()
    positions: Counter[str] = Counter()
    for item in json_items(source):
        if isinstance(item, BadFile) or (name := _record_id(item)) is None:
            yield item
            continue
        left = left or Counter(map(_record_id, json_items(source.quietly())))
        left[name] -= 1
        records = item.fields.get("records")
        if left[name] > 0:
            yield Notice.about(item, f"{name} was run again later; only its last record is read")
        elif isinstance(records, list):
            # Those of `legacy_traces.jsonl` get the keys that they have in `legacy_trace.json`.
            key = str(item.fields.get("conversation_id", ""))
            for position, record in enumerate(records, positions[key]):
                yield Item(record, item.file, item.place, position, key)
            positions[key] += len(records)
        else:
            yield item


def _record_id(item: Item | BadFile, field: str = "record_id") -> str | None:
    return str(item.fields[field]) if isinstance(item, Item) and field in item.fields else None


def _file(folder: UserFile, name: str) -> UserFile | None:
    named = (each for each in folder.files() if each.path.name.removesuffix(".gz") == name)
    return next((each for each in named if JsonReader(each.quietly()).peek()), None)
