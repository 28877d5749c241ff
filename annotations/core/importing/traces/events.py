"""MemEval's 2.0 event traces: every call made to the memory system and to the model."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any

from annotations.core.importing.files import Item, parse
from annotations.core.importing.traces import backends
from annotations.core.importing.traces.chains import RawWrite, writes
from annotations.core.importing.traces.event_shapes import (
    ASSEMBLY,
    GENERATION,
    RETRIEVAL,
    UPDATE,
    Envelope,
    Manifest,
)
from annotations.core.importing.traces.failures import failed
from annotations.core.importing.traces.format import Fields, Format
from annotations.core.importing.traces.memeval import LOCOMO, LONGMEMEVAL, RawQuestion
from annotations.core.importing.traces.scores import unscored
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Hit

DATASETS = {"locomo": LOCOMO, "longmemeval": LONGMEMEVAL, "longmemeval_s": LONGMEMEVAL}
DEFAULT_FRAMEWORK = "fake"
NO_MANIFEST = Manifest()


def matches(fields: Fields) -> bool:
    return "events" in fields and ("qa" in fields or "trace_id" in fields)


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


EVENTS = Format("MemEval 2.0 event traces", matches, read)
