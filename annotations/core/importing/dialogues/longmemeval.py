"""LongMemEval's questions, each with a dialogue of its own made of shared sessions."""

from collections.abc import Iterator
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

    def asked(self) -> Asked:
        key = self.question_id
        known = KnownQuestion(LONGMEMEVAL, key, self.question_type, self.answer, question_id=key)
        return Asked(self.question, tuple(self._evidence()), known, key, self.question_date)

    def sessions(self) -> tuple[Session, ...]:
        lists = (self.haystack_session_ids, self.haystack_dates, self.haystack_sessions)
        return tuple(map(Session, *lists))

    def _evidence(self) -> Iterator[Turn]:
        """The turns marked as holding the answer, or all of an answer session that marks none."""
        for session, messages in zip(self.sessions(), self.haystack_sessions, strict=True):
            if any(marks := [message.has_answer for message in messages]):
                yield from compress(session.turns(), marks)
            elif session.name in self.answer_session_ids:
                yield from session.turns()


def read_question(item: Item) -> DatasetSample:
    question = parse(LongMemEvalQuestion, item)
    return DatasetSample(question.question_id, question.sessions(), (question.asked(),))
