"""LongMemEval's questions, each with a dialogue of its own made of shared sessions."""

from collections.abc import Iterator

from annotations.core.importing.dialogues.entries import Asked, DatasetSample, Session, Utterance
from annotations.core.importing.files import Item, parse
from annotations.core.importing.traces.hypotheses import LongMemEvalQuestion
from annotations.core.importing.traces.memeval import LONGMEMEVAL
from annotations.core.importing.traces.results.options import KnownQuestion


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
