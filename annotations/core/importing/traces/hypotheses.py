"""LongMemEval's hypotheses: bare responses, whose questions are in the dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from pydantic import Field

from annotations.core.errors import BadFile
from annotations.core.importing.dialogues.longmemeval import (
    LongMemEvalQuestion,
)
from annotations.core.importing.files import Item, UserFile, json_items, parse
from annotations.core.importing.inputs import InputFile, Notice
from annotations.core.importing.traces.failures import failed
from annotations.core.importing.traces.format import Fields, Format, Result
from annotations.core.importing.traces.results.finding import flatten
from annotations.core.importing.traces.results.judges import Judge
from annotations.core.importing.traces.results.options import ReadingOptions
from annotations.core.importing.traces.results.reading import judge_of
from annotations.core.records import CaseRecord
from annotations.core.trace import Value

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


def with_datasets(
    source: UserFile, datasets: Sequence[UserFile], options: ReadingOptions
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
    source: UserFile, datasets: Sequence[UserFile], waiting: dict[str, Item], judge: Judge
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


def _collect(source: UserFile, waiting: dict[str, Item]) -> Iterator[BadFile | Notice]:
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
