"""LongMemEval's hypotheses: bare responses, whose questions are in the dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, Self

from pydantic import Field, model_validator

from annotations.core.errors import BadFile
from annotations.core.importing.files import Item, Source, json_items, parse
from annotations.core.importing.inputs import InputFile, Notice
from annotations.core.importing.traces.failures import failed
from annotations.core.importing.traces.format import Fields, Format, Result
from annotations.core.importing.traces.memeval import LONGMEMEVAL
from annotations.core.importing.traces.questions import reference
from annotations.core.importing.traces.results.finding import flatten
from annotations.core.importing.traces.results.judges import Judge
from annotations.core.importing.traces.results.options import ReadingOptions
from annotations.core.importing.traces.results.reading import judge_of
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Speaking, Trace, Turn, Value

SETUP = Setup(dataset=LONGMEMEVAL)
NO_DATASET = (
    "LongMemEval hypotheses hold no questions; import the dataset's file together with this one "
    "(memeval import_traces STUDY hypotheses.jsonl longmemeval_s.json)"
)
NO_HYPOTHESES = (
    "this is the LongMemEval dataset, which has no responses; import it alone, as dialogues "
    "(memeval import_dialogues), or together with a hypotheses file"
)


class Hypothesis(Value):
    question_id: str = Field(min_length=1, max_length=200)
    hypothesis: str = ""
    error: Any = ""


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


def with_datasets(
    source: Source, datasets: Sequence[Source], options: ReadingOptions
) -> InputFile[CaseRecord]:
    """The hypotheses as cases. Progress follows the datasets, which dwarf them."""
    if not datasets:
        raise source.bad(NO_DATASET)
    size = sum(dataset.size() for dataset in datasets)
    waiting: dict[str, Item] = {}
    remarks = list(_collect(source.quietly(), waiting))
    rows = [flatten(item.value) for item in waiting.values()]
    judge, layout = judge_of(source, rows, options) if rows else (Judge(""), None)
    name = (ANSWERED_DATASET if source in datasets else HYPOTHESES).name
    entries = chain(remarks, _results(source, datasets, waiting, judge))
    return InputFile(source.name, entries, name, source.path, size, layout if judge.path else None)


def _results(
    source: Source, datasets: Sequence[Source], waiting: dict[str, Item], judge: Judge
) -> Iterator[Result]:
    done = 0
    for dataset in datasets:
        for item in json_items(replace(dataset, progress=source.progress).after(done)):
            if isinstance(item, BadFile):
                yield item
            elif isinstance(item.value, dict) and (
                answered := waiting.pop(str(item.value.get("question_id")), None)
            ):
                yield _case(item, answered, judge)
        done += dataset.size()
    names = " or ".join(dataset.name for dataset in datasets)
    for question_id, item in waiting.items():
        yield item.bad(f"{names} has no question {question_id}", "question_id")


def _collect(source: Source, waiting: dict[str, Item]) -> Iterator[BadFile | Notice]:
    for item in json_items(source):
        if isinstance(item, BadFile):
            yield item
            continue
        try:
            answer = parse(Hypothesis, item)
        except BadFile as error:
            yield error
            continue
        if earlier := waiting.get(answer.question_id):
            message = f"{answer.question_id} is answered again later; only its last answer is read"
            yield Notice.about(earlier, message)
        own = {name: value for name, value in item.value.items() if "haystack" not in name}
        waiting[answer.question_id] = item._replace(value=own)


def _case(question: Item, answered: Item, judge: Judge) -> CaseRecord | BadFile:
    try:
        answer = parse(Hypothesis, answered)
        case = parse(LongMemEvalQuestion, question).case(answer.hypothesis)
    except BadFile as error:
        return error
    return judge.judged(
        case if case.answered else failed(case, answer.error), flatten(answered.value)
    )


def _refuse(cause: str, item: Item) -> CaseRecord:
    raise item.bad(cause)


def _is_dataset(fields: Fields) -> bool:
    return "haystack_sessions" in fields


def _is_hypothesis(fields: Fields) -> bool:
    return {"hypothesis", "question_id"} <= fields.keys() and (
        "question" not in fields or _is_dataset(fields)
    )


ANSWERED_DATASET = Format(
    "LongMemEval questions with hypotheses",
    lambda fields: _is_dataset(fields) and _is_hypothesis(fields),
    partial(_refuse, "it is a LongMemEval question, among records of another format"),
)
DATASET = Format("LongMemEval dataset", _is_dataset, partial(_refuse, NO_HYPOTHESES))
HYPOTHESES = Format("LongMemEval hypotheses", _is_hypothesis, partial(_refuse, NO_DATASET))
FORMATS = (ANSWERED_DATASET, DATASET, HYPOTHESES)
