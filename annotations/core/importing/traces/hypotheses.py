"""LongMemEval's hypotheses: bare responses, whose questions are in the dataset."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from pydantic import Field

from annotations.core.importing.dialogues.longmemeval import read_question
from annotations.core.importing.files import Fields, Item, UserFile, json_items, parse, read_each
from annotations.core.importing.files.items import first_fields
from annotations.core.importing.inputs import InputFile, Notice, Result
from annotations.core.importing.traces.failures import failed
from annotations.core.importing.traces.results.finding import flatten
from annotations.core.importing.traces.results.judges import Judge
from annotations.core.importing.traces.results.mapping import ReadingOptions
from annotations.core.importing.traces.results.reading import judge_of
from annotations.core.records import CaseRecord
from annotations.core.trace import Value

HAYSTACK = "haystack_sessions"
NO_DATASET = (
    "LongMemEval hypotheses hold no questions; import the dataset's file together with this one "
    "(memeval import_traces STUDY hypotheses.jsonl longmemeval_s.json)"
)


class Hypothesis(Value):
    question_id: str = Field(min_length=1, max_length=200)
    hypothesis: str = ""
    error: Any = ""


def is_hypothesis(fields: Fields) -> bool:
    """It stands alone, or was added to the dataset's own record."""
    placed = "question" not in fields or HAYSTACK in fields
    return placed and fields.keys() >= {"hypothesis", "question_id"}


def open_hypotheses(source: UserFile, name: str, options: ReadingOptions) -> InputFile[CaseRecord]:
    """The hypotheses as cases. Progress follows the datasets, which dwarf them."""
    if not (given := [source] if HAYSTACK in first_fields(source) else options.dialogues):
        raise source.bad(NO_DATASET)
    waiting: dict[str, Item] = {}

    def collect(item: Item) -> Iterator[Notice]:
        key = parse(Hypothesis, item).question_id
        if earlier := waiting.get(key):
            told = f"{key} is answered again later; only its last answer is read"
            yield Notice.about(earlier, told)
        own = {name: value for name, value in item.fields.items() if "haystack" not in name}
        waiting[key] = item._replace(value=own)

    remarks = list(read_each(json_items(source.quietly()), collect))
    rows = [flatten(item.value) for item in waiting.values()]
    judge, layout = judge_of(source, rows, options) if rows else (Judge(""), None)
    datasets = [replace(each, progress=source.progress) for each in given]
    entries = chain(remarks, _cases(datasets, waiting, judge))
    size = sum(dataset.size() for dataset in datasets)
    return InputFile(source.name, entries, name, source.path, size, layout if judge.path else None)


def _cases(datasets: list[UserFile], waiting: dict[str, Item], judge: Judge) -> Iterator[Result]:
    def answer(question: Item) -> Iterator[CaseRecord]:
        if answered := waiting.pop(str(question.fields.get("question_id")), None):
            given = parse(Hypothesis, answered)
            case = read_question(question).questions[0].case(given.hypothesis)
            case = case if case.answered else failed(case, given.error)
            yield judge.judged(case, flatten(answered.value))

    done = 0
    for dataset in datasets:
        yield from read_each(json_items(dataset.after(done)), answer)
        done += dataset.size()
    names = " or ".join(dataset.name for dataset in datasets)
    for question_id, item in waiting.items():
        yield item.bad(f"{names} has no question {question_id}", "question_id")
