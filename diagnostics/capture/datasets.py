"""What a capture runs over: dialogues, each with questions that have no response yet."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from pathlib import Path

from pydantic import AliasChoices, Field

from annotations.core.errors import BadFile
from annotations.core.facts.dates import story_time
from annotations.core.importing.dialogues import beam
from annotations.core.importing.dialogues.entries import LONGMEMEVAL, DatasetSample
from annotations.core.importing.files import Item, UserFile, parse, read_each
from annotations.core.importing.files.items import first_fields
from annotations.core.importing.inputs import Notice
from annotations.core.importing.kinds import DATASETS, LOCOMO_AUDIT, Holds, Kind, kind_of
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

    kind: str
    label: str
    """The kind, and a digest that tells this file from an edited one."""
    case_ids: tuple[str, ...]
    read: Callable[[], Iterator[tuple[Item, DialogueCases] | Notice]]
    notices: tuple[Notice, ...] = ()

    def dialogues(self) -> Iterator[DialogueCases]:
        return (each[1] for each in self.read() if not isinstance(each, Notice))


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
    kind = _kind_of(source)
    ids: dict[str, str] = {}
    notices, probes = [], True
    for entry in _read(source, kind, limit):
        if isinstance(entry, Notice):
            notices.append(entry)
            continue
        item, sample = entry
        for case in sample.cases:
            if case.id in ids:
                raise item.bad(f"{ids[case.id]} has the id {case.id!r} as well")
            ids[case.id] = item.place
            probes &= bool(case.biased_answer)
    if not ids:
        raise source.bad("it holds no questions")
    digest = hashlib.sha256()
    for file in beam.files_in(source) or [source]:
        for chunk in file.chunks():
            digest.update(chunk)
    name = PROBES if probes else kind.name.removesuffix(" dialogues")
    label = f"{name} (sha256 {digest.hexdigest()[:8]})"
    return Dataset(name, label, tuple(ids), partial(_read, source, kind, limit), tuple(notices))


def _kind_of(source: UserFile) -> Kind:
    kind = kind_of(source, Holds.DIALOGUES)
    if kind and kind.holds is Holds.NOTHING:
        raise source.bad(f"this file holds {kind.name}; {kind.advice}")
    if not kind or kind.holds is not Holds.DIALOGUES or kind is LOCOMO_AUDIT:
        if not PROBE_FILE.matches(first_fields(source)):
            raise source.bad(
                f"this is not {DATASETS} or a file of probes, each of which has an id, a "
                "question, a reference_answer, a biased_answer and a dialogue"
            )
        kind = PROBE_FILE
    return kind


def _read(
    source: UserFile, kind: Kind, limit: int | None
) -> Iterator[tuple[Item, DialogueCases] | Notice]:
    def read(item: Item) -> Iterator[tuple[Item, DialogueCases] | Notice]:
        assert kind.read, "a dataset is read by the record"
        found = kind.read(item)
        # A sample comes after the notices about it.
        *notices, sample = found if isinstance(found, Iterator) else [found]
        yield from notices
        dialogue = _from_dataset(sample) if isinstance(sample, DatasetSample) else sample
        texts: dict[str, str | None] = {}
        for turn in dialogue.turns:
            if texts.setdefault(turn.id, turn.text) != turn.text:
                raise item.bad(f"two different turns have the id {turn.id!r}")
        yield item, dialogue

    count = 0
    for entry in read_each(kind.items(source), read):
        if isinstance(entry, BadFile):
            raise entry
        yield entry
        count += not isinstance(entry, Notice)
        if count == limit:
            return


def _from_dataset(sample: DatasetSample) -> DialogueCases:
    """LongMemEval does not list a dialogue's sessions by date."""
    sessions = list(sample.sessions)
    times = [story_time(session.timestamp) for session in sessions]
    if all(times) and any(asked.known.dataset == LONGMEMEVAL for asked in sample.questions):
        sessions = [
            session for _, session in sorted(zip(times, sessions, strict=True), key=itemgetter(0))
        ]
    turns = _own(turn for session in sessions for turn in session.turns())
    cases = (asked.case() for asked in sample.questions)
    return DialogueCases(
        sample.key, turns, tuple(_citing(case, _own(case.trace.evidence or ())) for case in cases)
    )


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


PROBE_FILE = Kind(PROBES, lambda fields: "biased_answer" in fields or "dialogue" in fields, _probe)
