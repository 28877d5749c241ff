"""LoCoMo's samples, other datasets in their shape, and the audit of its reference answers."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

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
    cited_turns,
    digest,
)
from annotations.core.importing.files import Fields, Item, parse
from annotations.core.importing.files.items import at
from annotations.core.importing.inputs import Notice
from annotations.core.same_question import wording
from annotations.core.trace import Value

SESSION = re.compile(r"session_(\d{1,6})")
AUDIT_POSITION = re.compile(r"_qa(\d{1,6})$")
AUDIT_CREDIT = "LoCoMo audit (dial481/locomo-audit, CC BY-NC 4.0)"
Name = Annotated[str, Field(max_length=200)]
Written = Annotated[str, BeforeValidator(lambda value: "" if value is None else str(value))]


class RawTurn(Utterance):
    id: str = at("dia_id")
    text: str = at("text", "clean_text", "content")
    caption: str = at("blip_caption", default="")
    date_time: str = ""


class RawSession(Value):
    turns: tuple[RawTurn, ...]
    date_time: str = ""


class RawQuestion(Value):
    question: str
    evidence: tuple[str, ...] | str = ()
    answer: Written = ""
    adversarial_answer: Written = ""
    category: Written = ""


class RawSample(Value):
    sample_id: Name = at("sample_id", "conversation_id", "id", default="")
    conversation: dict[str, Any] | None = None
    """Without it, the sessions stand beside the questions."""
    qa: tuple[RawQuestion, ...]


class RawDoubt(Value):
    question_id: str = Field(min_length=1, max_length=200)
    question: str = Field(min_length=1)
    golden_answer: str
    error_type: str = Field(max_length=100)
    reasoning: str = ""
    correct_answer: str = ""


def is_locomo(fields: Fields) -> bool:
    return fields.keys() >= {"sample_id", "conversation", "qa"}


def is_like_a_sample(fields: Fields) -> bool:
    return "qa" in fields and ("conversation" in fields or any(map(SESSION.fullmatch, fields)))


def read_sample(item: Item) -> Iterator[DatasetSample | Notice]:
    sample = parse(RawSample, item)
    dataset = LOCOMO if is_locomo(item.fields) else f"{LOCOMO}-style"
    sessions = tuple(_sessions(item, sample.conversation or item.fields))
    turns = {turn.id: turn for session in sessions for turn in session.turns()}
    # A key made of the file's name would make another dialogue of a copy.
    said = (wording(turn.text or "") for turn in turns.values())
    key = sample.sample_id or f"chat-{digest(' '.join(said))[:8]}"
    questions = []
    for position, asked in enumerate(sample.qa):
        cited = [asked.evidence] if isinstance(asked.evidence, str) else asked.evidence
        ids = (each for written in cited for each in _turn_ids(written))
        evidence = yield from cited_turns(ids, turns, item.file, f"{key}, question {position}")
        category = category_name(asked.category)
        known = KnownQuestion(dataset, key, category, asked.answer, asked.adversarial_answer)
        questions.append(Asked(asked.question, evidence, known, f"{key}_{position}"))
    yield DatasetSample(key, sessions, tuple(questions))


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
        began = raw.date_time or next((turn.date_time for turn in raw.turns), "")
        yield Session(name, began, raw.turns)


def _turn_ids(written: str) -> list[str]:
    return [f"D{session}:{turn}" for session, turn in LOCOMO_TURN_ID.findall(written)] or [written]
