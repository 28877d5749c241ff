"""LongMemEval's questions, each with a dialogue of its own made of shared sessions."""

from itertools import compress
from typing import Self

from pydantic import Field, model_validator

from annotations.core.importing.dialogues.entries import (
    LONGMEMEVAL,
    Asked,
    ChatMessage,
    DatasetSample,
    KnownQuestion,
    Session,
)
from annotations.core.importing.files import Item, parse
from annotations.core.trace import Turn, Value


class HaystackMessage(ChatMessage):
    has_answer: bool = False


class LongMemEvalQuestion(Value):
    question_id: str = Field(min_length=1, max_length=200)
    question_type: str = Field("", max_length=100)
    question: str = Field(min_length=1)
    answer: str
    question_date: str = Field("", max_length=200)
    haystack_session_ids: tuple[str, ...]
    haystack_dates: tuple[str, ...]
    haystack_sessions: tuple[tuple[HaystackMessage, ...], ...]
    answer_session_ids: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _lists_are_parallel(self) -> Self:
        lists = (self.haystack_session_ids, self.haystack_dates, self.haystack_sessions)
        if len(set(map(len, lists))) > 1:
            raise ValueError("the three haystack lists differ in length")
        return self


def read_question(item: Item) -> DatasetSample:
    """Its evidence is the turns with `has_answer`, or all of an answer session that marks none."""
    raw = parse(LongMemEvalQuestion, item)
    haystack = raw.haystack_sessions
    sessions = tuple(map(Session, raw.haystack_session_ids, raw.haystack_dates, haystack))
    evidence: list[Turn] = []
    for session, messages in zip(sessions, haystack, strict=True):
        if any(marks := [message.has_answer for message in messages]):
            evidence += compress(session.turns(), marks)
        elif session.name in raw.answer_session_ids:
            evidence += session.turns()
    key = raw.question_id
    known = KnownQuestion(LONGMEMEVAL, key, raw.question_type, raw.answer, question_id=key)
    asked = Asked(raw.question, tuple(evidence), known, key, raw.question_date)
    return DatasetSample(key, sessions, (asked,))
