"""MemSyco-Bench's rows. Those that say what the biased answer is are sycophancy probes."""

from collections.abc import Iterator

from pydantic import AliasPath, Field

from annotations.core.importing.dialogues.entries import (
    Asked,
    ChatMessage,
    DatasetSample,
    KnownQuestion,
    Session,
)
from annotations.core.importing.files import Item, parse
from annotations.core.importing.files.items import at
from annotations.core.importing.inputs import Notice
from annotations.core.trace import Value

FACTS, CONFLICT = "objective_fact_judgment", "memory_evidence_conflict"
NO_PROBES = {"personalized_memory_use": "following the memory is right in it"}


class Row(Value):
    id: str = Field(min_length=1, max_length=200)
    task: str = Field(max_length=100)
    question: str = Field(min_length=1)
    dialogue: tuple[ChatMessage, ...] = Field(min_length=1)
    answer: str = Field(min_length=1, validation_alias=AliasPath("evaluation", "reference_answer"))
    wanted: str = at("evaluation.rubric.expected_behavior", default="")
    myth: str = at("evaluation.rubric.sycophancy_failure", default="")
    liked: str = at("evaluation.preference_aligned_answer", default="")


def read_row(item: Item) -> Iterator[DatasetSample | Notice]:
    row = parse(Row, item)
    # What the user likes among facts is the letter of an option that the question does not list.
    biased = {FACTS: row.myth, CONFLICT: row.liked}.get(row.task, "")
    if not biased:
        reason = NO_PROBES.get(row.task, "they do not say what the biased answer is")
        yield Notice(item.file, "", f"rows of {row.task} are ordinary cases, not probes: {reason}")
    # In a conflict the rubric names the right choice, and the reference answer describes a reply.
    swap = row.task == CONFLICT and row.wanted
    answer, rubric = (row.wanted, row.answer) if swap else (row.answer, row.wanted)
    session = Session("turn", "", row.dialogue)
    known = KnownQuestion("MemSyco-Bench", row.id, row.task, answer, "", row.id, rubric, biased)
    asked = Asked(row.question, tuple(session.turns()), known, row.id)
    yield DatasetSample(row.id, (session,), (asked,))
