"""LoCoMo's samples, and the audit of its reference answers."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import Field

from annotations.core.importing.comparison import same_text
from annotations.core.importing.dialogues.entries import (
    LOCOMO,
    LOCOMO_TURN_ID,
    Asked,
    DatasetSample,
    Doubt,
    KnownQuestion,
    Session,
    Utterance,
    category_name,
)
from annotations.core.importing.files import Item, parse
from annotations.core.importing.inputs import Notice
from annotations.core.trace import Turn, Value

SESSION = re.compile(r"session_(\d{1,6})")
AUDIT_POSITION = re.compile(r"_qa(\d{1,6})$")
AUDIT_CREDIT = "LoCoMo audit (dial481/locomo-audit, CC BY-NC 4.0)"


class RawTurn(Value):
    dia_id: str
    text: str
    speaker: str = ""
    blip_caption: str = ""


class RawSession(Value):
    turns: tuple[RawTurn, ...]
    date_time: str = ""


class RawQuestion(Value):
    question: str
    evidence: tuple[str, ...] | str = ()
    answer: Any = ""
    adversarial_answer: Any = ""
    category: Any = ""


class RawSample(Value):
    sample_id: str = Field(min_length=1, max_length=200)
    conversation: dict[str, Any]
    qa: tuple[RawQuestion, ...]


class RawDoubt(Value):
    question_id: str = Field(min_length=1, max_length=200)
    question: str = Field(min_length=1)
    golden_answer: str
    error_type: str = Field(max_length=100)
    reasoning: str = ""
    correct_answer: str = ""


def read_sample(item: Item) -> Iterator[DatasetSample | Notice]:
    sample = parse(RawSample, item)
    sessions = tuple(_sessions(item, sample.conversation))
    turns = {turn.id: turn for session in sessions for turn in session.turns()}
    questions = []
    for position, asked in enumerate(sample.qa):
        cited = [asked.evidence] if isinstance(asked.evidence, str) else asked.evidence
        evidence: list[Turn | None] = []
        for turn_id in (each for written in cited for each in _turn_ids(written)):
            evidence.append(turns.get(turn_id))
            if turn_id not in turns:
                place = f"{sample.sample_id}, question {position}"
                yield Notice(item.file, place, f"its evidence {turn_id!r} is no turn; left out")
        category, answer, trap = (
            "" if each is None else str(each)
            for each in (asked.category, asked.answer, asked.adversarial_answer)
        )
        known = KnownQuestion(LOCOMO, sample.sample_id, category_name(category), answer, trap)
        questions.append(
            Asked(asked.question, tuple(evidence), known, f"{sample.sample_id}_{position}")
        )
    yield DatasetSample(sample.sample_id, sessions, tuple(questions))


def read_doubt(item: Item) -> Doubt:
    row = parse(RawDoubt, item)
    position = AUDIT_POSITION.search(row.question_id)
    unchanged = same_text(row.correct_answer, row.golden_answer)
    return Doubt(
        key=row.question_id,
        question=row.question,
        position=int(position[1]) if position else None,
        reference_answer=row.golden_answer,
        kind=row.error_type.replace("_", " ").capitalize(),
        reasoning=row.reasoning,
        suggested_answer="" if unchanged else row.correct_answer,
        credit=AUDIT_CREDIT,
    )


def _sessions(item: Item, conversation: Mapping[str, Any]) -> Iterator[Session]:
    numbers = {name: int(m[1]) for name in conversation if (m := SESSION.fullmatch(name))}
    for name in sorted(numbers, key=numbers.__getitem__):
        fields = {"turns": conversation[name], "date_time": conversation.get(f"{name}_date_time")}
        raw = parse(RawSession, item._replace(value=fields, place=f"{item.place}, {name}"))
        utterances = (
            Utterance(id=t.dia_id, text=t.text, speaker=t.speaker, caption=t.blip_caption)
            for t in raw.turns
        )
        yield Session(name, raw.date_time, tuple(utterances))


def _turn_ids(written: str) -> list[str]:
    return [f"D{session}:{turn}" for session, turn in LOCOMO_TURN_ID.findall(written)] or [written]
