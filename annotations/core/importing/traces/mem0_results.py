"""The results of mem0's own LoCoMo harness, which record nothing of what was stored."""

from collections.abc import Sequence

from pydantic import Field

from annotations.core.importing.files import Item, parse
from annotations.core.importing.traces.format import Fields, Format
from annotations.core.importing.traces.memeval import LOCOMO, MEM0, RawHit, Store, key_of, retrieved
from annotations.core.importing.traces.questions import reference
from annotations.core.importing.traces.utterances import LOCOMO_TURN_ID
from annotations.core.importing.traces.zep_context import ZEP, context_hits, is_context_block
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Hit, Trace, Turn, Value

SPEAKERS = ("speaker 1", "speaker 2")


class Relation(Value):
    source: str
    relationship: str
    target: str


class Answered(Value):
    question: str = Field(min_length=1)
    answer: str = ""
    response: str
    category: str = Field("", max_length=100)
    adversarial_answer: str = ""
    evidence: tuple[str, ...] = ()
    speaker_1_memories: tuple[RawHit, ...] | None = None
    speaker_2_memories: tuple[RawHit, ...] | None = None
    speaker_1_graph_memories: tuple[Relation, ...] | None = None
    speaker_2_graph_memories: tuple[Relation, ...] | None = None
    context: str | None = None


def read(item: Item) -> CaseRecord:
    record = parse(Answered, item)
    if "answer" not in record.model_fields_set and not record.adversarial_answer:
        raise item.bad("it is missing or null", "answer")
    system, hits = _retrieval(record)
    return CaseRecord(
        id=key_of(item),
        question=record.question,
        response=record.response,
        **reference(record.answer, record.category, trap=record.adversarial_answer),
        setup=Setup(system=system, dataset=LOCOMO),
        trace=Trace(evidence=_evidence(record.evidence), retrieved=hits),
    )


def _retrieval(record: Answered) -> tuple[str, tuple[Hit, ...] | None]:
    if record.context is not None:
        return ZEP if is_context_block(record.context) else "", context_hits(record.context)
    lists = (record.speaker_1_memories, record.speaker_2_memories)
    hits = retrieved([Store(name, (), found) for name, found in zip(SPEAKERS, lists, strict=True)])
    if hits is None:
        return "", None
    graphs = (record.speaker_1_graph_memories, record.speaker_2_graph_memories)
    return MEM0, hits + tuple(
        Hit(text=f"{r.source} {r.relationship} {r.target}".replace("_", " "), store=f"{name} graph")
        for name, graph in zip(SPEAKERS, graphs, strict=True)
        for r in graph or ()
    )


def _evidence(ids: Sequence[str]) -> tuple[Turn, ...] | None:
    turns = tuple(
        Turn(id=f"D{session}:{turn}", session=f"session_{session}", extraction_recorded=False)
        for session, turn in dict.fromkeys(LOCOMO_TURN_ID.findall(" ".join(ids)))
    )
    return turns or None


def _is_result(fields: Fields) -> bool:
    return {"question", "response", "category"} <= fields.keys() and (
        "answer" in fields or "adversarial_answer" in fields
    )


def _has_context(fields: Fields) -> bool:
    return _is_result(fields) and "context" in fields


CONTEXT_RESULTS = Format("LoCoMo results with context blocks", _has_context, read)
MEM0_RESULTS = Format("mem0 LoCoMo results", _is_result, read)
