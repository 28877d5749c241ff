"""What a capture runs over: dialogues, each with questions that have no response yet."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

from annotations.core.facts.dates import story_time
from annotations.core.importing.dialogues import beam
from annotations.core.importing.dialogues.entries import LONGMEMEVAL, DatasetSample
from annotations.core.importing.dialogues.evidence import find_turn
from annotations.core.importing.files import Item, UserFile, json_items, read_each
from annotations.core.importing.files.items import first_fields, sound
from annotations.core.importing.inputs import Notice
from annotations.core.importing.kinds import (
    DATASETS,
    LOCOMO_AUDIT,
    PROBES_OR_COMPLAINTS,
    Holds,
    Kind,
    files_of,
    kind_of,
)
from annotations.core.importing.traces import native
from annotations.core.records import CaseRecord
from annotations.core.trace import Trace, Turn

PROBES = "Probes"


@dataclass(frozen=True)
class DialogueCases:
    key: str
    turns: tuple[Turn, ...]
    cases: tuple[CaseRecord, ...]
    """With an empty response, and a trace of nothing but the evidence."""


Reading = tuple[Item, DialogueCases, list[Notice]]


@dataclass(frozen=True)
class Dataset:
    """A file that has been checked to its end, and is read again a dialogue at a time."""

    kind: str
    label: str
    """The kind, and a digest that tells this file from an edited one."""
    case_ids: tuple[str, ...]
    read: Callable[[], Iterator[Reading]]
    notices: tuple[Notice, ...] = ()

    def dialogues(self) -> Iterator[DialogueCases]:
        return (sample for _, sample, _ in self.read())


def open_dataset(path: Path, limit: int | None = None) -> Dataset:
    """Any fault in the file shows here, before a model call is paid for."""
    source = UserFile.at(path)
    kind = _kind_of(source)
    ids: dict[str, str] = {}
    notices, probes = dict[Notice, None](), True
    for item, sample, told in _read(source, kind, limit):
        notices |= dict.fromkeys(told)
        for case in sample.cases:
            if case.id in ids:
                raise item.bad(f"{ids[case.id]} has the id {case.id!r} as well")
            if kind is OWN and ids and probes != bool(case.biased_answer):
                raise item.bad("give it for every record, or for none", "biased_answer")
            ids[case.id] = f"{item.file}, {item.place}" if source.is_folder() else item.place
            probes &= bool(case.biased_answer)
    if not ids:
        raise source.bad("it holds no questions")
    digest = hashlib.sha256()
    for file in beam.files_in(source) or files_of(source):
        for chunk in file.chunks():
            digest.update(chunk)
    name = PROBES if probes else kind.name.removesuffix(" dialogues")
    label = f"{name} (sha256 {digest.hexdigest()[:8]})"
    return Dataset(name, label, tuple(ids), partial(_read, source, kind, limit), tuple(notices))


def _kind_of(source: UserFile) -> Kind:
    for file in files_of(source):
        kind = kind_of(file, Holds.DIALOGUES)
        if kind and kind.holds is Holds.NOTHING:
            raise file.bad(f"this file holds {kind.name}; {kind.advice}")
        if kind and kind.read and kind is not LOCOMO_AUDIT:
            if file is not source:
                raise file.bad(f"this file holds {kind.name}; name it alone, not its folder")
            return kind
        native.refuse_bare_log(file)
        if kind is not PROBES_OR_COMPLAINTS:
            first_fields(file)  # A damaged file is refused for its damage.
            raise file.bad(
                f"this is not {DATASETS} or a file of probes or complaints, each of which has a "
                "question, a dialogue, and needs or a reference_answer"
            )
    return OWN


def _read(source: UserFile, kind: Kind, limit: int | None) -> Iterator[Reading]:
    def read(item: Item) -> Reading:
        assert kind.read, "a dataset is read by the record"
        found = kind.read(item)
        # A sample comes after the notices about it.
        *notices, sample = found if isinstance(found, Iterator) else [found]
        dialogue = _from_dataset(sample) if isinstance(sample, DatasetSample) else sample
        texts: dict[str, str | None] = {}
        for turn in dialogue.turns:
            if texts.setdefault(turn.id, turn.text) != turn.text:
                raise item.bad(f"two different turns have the id {turn.id!r}")
        return item, dialogue, notices

    return sound(read_each(islice(kind.items(source), limit), read))


def _from_dataset(sample: DatasetSample) -> DialogueCases:
    """LongMemEval does not list a dialogue's sessions by date."""
    dated = [(story_time(session.timestamp), session) for session in sample.sessions]
    unordered = any(asked.known.dataset == LONGMEMEVAL for asked in sample.questions)
    if unordered and all(time for time, _ in dated):
        dated.sort(key=itemgetter(0))
    turns = _own(turn for _, session in dated for turn in session.turns())
    cases = (_citing(q.case(), _own(q.turns)) for q in sample.questions)
    return DialogueCases(sample.key, turns, tuple(cases))


def _conversation(item: Item) -> DialogueCases:
    """A complaint or a probe. What its own system made of the dialogue is left behind."""
    given = native.read(item._replace(value={"response": "", **item.fields}))
    evidence, said = _own(given.trace.evidence or ()), tuple(native.earlier_turns(given))
    turns = (evidence or said) if given.biased_answer else (said or evidence)
    if not turns:
        raise item.bad("it is missing or empty, and so is trace.evidence", "dialogue")
    if not given.standard:
        raise item.bad("it is empty, and there are no needs", "reference_answer")
    for position, turn in enumerate(turns):
        if not (turn.role and turn.text):
            cause = "a turn needs a text and the role user or assistant"
            raise item.bad(cause, f"trace.evidence[{position}]")
    case = given.model_copy(update={"response": "", "error": "", "whole_store": None})
    if given.biased_answer:
        probe = case.model_copy(update={"dialogue": ()})
        return DialogueCases(case.id, turns, (_citing(probe, turns),))
    named = (find_turn(turn, turns) for turn in evidence if not turn.found_by_words)
    found = native.with_found_evidence(_citing(given, tuple(filter(None, named)))).trace.evidence
    return DialogueCases(case.id, turns, (_citing(case, found or ()),))


def _own(turns: Iterable[Turn]) -> tuple[Turn, ...]:
    """The turns as this capture's own, whatever the file says became of them."""
    fresh = {"extraction_recorded": True, "from_dataset": False}
    return tuple(turn.model_copy(update=fresh) for turn in turns)


def _citing(case: CaseRecord, evidence: tuple[Turn, ...]) -> CaseRecord:
    return case.model_copy(update={"trace": Trace(evidence=evidence or None)})


OWN = replace(
    PROBES_OR_COMPLAINTS,
    name=native.CONVERSATIONS,
    read=_conversation,
    items=lambda source: chain.from_iterable(map(json_items, files_of(source))),
)
