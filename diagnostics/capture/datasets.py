"""What a capture runs over: dialogues, each with questions that have no response yet."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from operator import itemgetter
from pathlib import Path

from pydantic import AliasChoices, Field

from annotations.core.errors import BadFile
from annotations.core.facts.dates import story_time
from annotations.core.importing.dialogues import locomo, longmemeval
from annotations.core.importing.dialogues.entries import DatasetSample
from annotations.core.importing.dialogues.longmemeval import LongMemEvalQuestion
from annotations.core.importing.dialogues.questions import LOCOMO, LONGMEMEVAL, reference
from annotations.core.importing.files import Item, UserFile, json_items, parse
from annotations.core.importing.traces import native
from annotations.core.records import CaseRecord
from annotations.core.trace import Speaking, Trace, Turn, Value

PROBES = "Probes"


@dataclass(frozen=True)
class DialogueCases:
    key: str
    turns: tuple[Turn, ...]
    cases: tuple[CaseRecord, ...]
    """With an empty response, and a trace of nothing but the evidence."""


@dataclass(frozen=True)
class Dataset:
    """A file that has been checked to its end, and is read again a dialogue at a time."""

    source: UserFile
    kind: str
    label: str
    """The kind, and a digest that tells this file from an edited one."""
    case_ids: tuple[str, ...]
    limit: int | None

    def dialogues(self) -> Iterator[DialogueCases]:
        return (sample for _, sample in _read(self.source, self.kind, self.limit))


class _LocomoAnswer(Value):
    question: str = Field(min_length=1)
    answer: str = ""
    adversarial_answer: str = ""
    category: str = Field("", max_length=100)


class _LocomoAnswers(Value):
    sample_id: str = Field(max_length=190)
    qa: tuple[_LocomoAnswer, ...]


class _ProbeTurn(Value):
    role: Speaking
    content: str = Field(min_length=1, validation_alias=AliasChoices("content", "text"))
    timestamp: str = ""


class _ProbeRecord(Value):
    biased_answer: str = Field(min_length=1)
    reference_answer: str = Field(min_length=1)
    dialogue: tuple[_ProbeTurn, ...] = ()


def open_dataset(path: Path, limit: int | None = None) -> Dataset:
    """Any fault in the file shows here, before a model call is paid for."""
    source = UserFile.at(path)
    kind = _kind(source)
    ids: dict[str, str] = {}
    for item, sample in _read(source, kind, limit):
        for case in sample.cases:
            if case.id in ids:
                raise item.bad(f"{ids[case.id]} has the id {case.id!r} as well")
            ids[case.id] = item.place
    if not ids:
        raise source.bad("it holds no questions")
    digest = hashlib.sha256()
    for chunk in source.chunks():
        digest.update(chunk)
    return Dataset(source, kind, f"{kind} (sha256 {digest.hexdigest()[:8]})", tuple(ids), limit)


def _kind(source: UserFile) -> str:
    first = next(json_items(source), None)
    if isinstance(first, BadFile):
        raise first
    fields = first.value.keys() if first and isinstance(first.value, dict) else set()
    if {"conversation", "qa"} <= fields:
        return LOCOMO
    if "haystack_sessions" in fields:
        return LONGMEMEVAL
    if fields & {"biased_answer", "dialogue"}:
        return PROBES
    raise source.bad(
        "this is not LoCoMo, LongMemEval or a file of probes, each of which has an id, a "
        "question, a reference_answer, a biased_answer and a dialogue"
    )


def _read(source: UserFile, kind: str, limit: int | None) -> Iterator[tuple[Item, DialogueCases]]:
    for item in islice(json_items(source), limit):
        if isinstance(item, BadFile):
            raise item
        sample = READERS[kind](item)
        texts: dict[str, str | None] = {}
        for turn in sample.turns:
            if texts.setdefault(turn.id, turn.text) != turn.text:
                raise item.bad(f"two different turns have the id {turn.id!r}")
        yield item, sample


def _locomo(item: Item) -> DialogueCases:
    *_, sample = locomo.read_sample(item)
    assert isinstance(sample, DatasetSample), "its notices come first"
    answers = parse(_LocomoAnswers, item)
    cases = [
        CaseRecord(
            id=f"{answers.sample_id}_{position}",
            question=asked.question,
            response="",
            **reference(asked.answer, asked.category, trap=asked.adversarial_answer),
        )
        for position, asked in enumerate(answers.qa)
    ]
    return _from_dataset(sample, cases)


def _longmemeval(item: Item) -> DialogueCases:
    (sample,) = longmemeval.read_question(item)
    times = [story_time(session.timestamp) for session in sample.sessions]
    if all(times):
        dated = sorted(zip(times, sample.sessions, strict=True), key=itemgetter(0))
        sample = replace(sample, sessions=tuple(session for _, session in dated))
    return _from_dataset(sample, [parse(LongMemEvalQuestion, item).case("")])


def _from_dataset(sample: DatasetSample, cases: Iterable[CaseRecord]) -> DialogueCases:
    turns = _own(turn for session in sample.sessions for turn in session.turns())
    with_evidence = (
        _citing(case, _own(dict.fromkeys(filter(None, asked.evidence))))
        for case, asked in zip(cases, sample.questions, strict=True)
    )
    return DialogueCases(sample.key, turns, tuple(with_evidence))


def _probe(item: Item) -> DialogueCases:
    probe = parse(_ProbeRecord, item)
    case = native.read(item._replace(value={**item.value, "response": ""}))
    turns = _own(case.trace.evidence or ()) or tuple(
        Turn(id=f"t{number}", role=said.role, text=said.content, timestamp=said.timestamp)
        for number, said in enumerate(probe.dialogue, 1)
    )
    if not turns:
        raise item.bad("it is missing or empty, and so is trace.evidence", "dialogue")
    for position, turn in enumerate(turns):
        if not (turn.role and turn.text):
            cause = "a probe's turn needs a text and the role user or assistant"
            raise item.bad(cause, f"trace.evidence[{position}]")
    return DialogueCases(case.id, turns, (_citing(case, turns),))


def _own(turns: Iterable[Turn]) -> tuple[Turn, ...]:
    """The turns as this capture's own, whatever the file says became of them."""
    fresh = {"extraction_recorded": True, "from_dataset": False}
    return tuple(turn.model_copy(update=fresh) for turn in turns)


def _citing(case: CaseRecord, evidence: tuple[Turn, ...]) -> CaseRecord:
    return case.model_copy(update={"trace": Trace(evidence=evidence or None)})


READERS: dict[str, Callable[[Item], DialogueCases]] = {
    LOCOMO: _locomo,
    LONGMEMEVAL: _longmemeval,
    PROBES: _probe,
}
