"""LongMemEval's questions, each with a dialogue of its own made of shared sessions."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field, model_validator

from annotations.core.importing.dialogues.entries import (
    Asked,
    DatasetSample,
    KnownQuestion,
    Session,
    Utterance,
)
from annotations.core.importing.dialogues.questions import LONGMEMEVAL, reference
from annotations.core.importing.files import Item, parse
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Speaking, Trace, Turn, Value

SETUP = Setup(dataset=LONGMEMEVAL)


class HaystackMessage(Value):
    role: Speaking
    content: str
    has_answer: bool = False


class LongMemEvalQuestion(Value):
    question_id: str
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

    def evidence(self) -> Iterator[Turn]:
        """The turns marked as holding the answer, or all of an answer session that marks none."""
        for session, date, messages in zip(
            self.haystack_session_ids, self.haystack_dates, self.haystack_sessions, strict=True
        ):
            whole = session in self.answer_session_ids and not any(m.has_answer for m in messages)
            for number, message in enumerate(messages, 1):
                if whole or message.has_answer:
                    yield Turn(
                        id=f"{session}:{number}",
                        text=message.content,
                        role=message.role,
                        timestamp=date,
                        session=session,
                        extraction_recorded=False,
                        from_dataset=True,
                    )

    def case(self, response: str) -> CaseRecord:
        return CaseRecord(
            id=self.question_id,
            question=self.question,
            response=response,
            **reference(self.answer, self.question_type, question_id=self.question_id),
            question_id=self.question_id,
            question_date=self.question_date,
            setup=SETUP,
            trace=Trace(evidence=tuple(self.evidence()) or None),
        )


def read_question(item: Item) -> Iterator[DatasetSample]:
    asked = parse(LongMemEvalQuestion, item)
    if not 0 < len(asked.question_id) <= 200:
        raise item.bad("it needs 1 to 200 characters", "question_id")
    sessions = tuple(
        Session(name, date, tuple(Utterance(text=m.content, role=m.role) for m in messages))
        for name, date, messages in zip(
            asked.haystack_session_ids, asked.haystack_dates, asked.haystack_sessions, strict=True
        )
    )
    key = asked.question_id
    known = KnownQuestion(LONGMEMEVAL, key, asked.question_type, asked.answer, question_id=key)
    yield DatasetSample(key, sessions, (Asked(asked.question, tuple(asked.evidence()), known),))
