"""The study `demo`: its dialogues, the records of its scripted systems, and its labelling."""

import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any, Self

from django.contrib.auth.models import User
from pydantic import ConfigDict, model_validator

from annotations.core.importing.dialogues.entries import Asked, DatasetSample
from annotations.core.importing.kinds import open_dialogue_files
from annotations.core.labelling.assessment import Assessment, Flag
from annotations.core.records import CaseRecord, HarnessVerdict, ResultRecord, Setup
from annotations.core.taxonomy import Outcome, UnjudgeableReason
from annotations.core.trace import Event, Hit, Memory, Operation, Trace, Turn, Value
from annotations.models import Case, Role, Study
from annotations.selectors.visibility import Access
from annotations.services.accounts import account_named
from annotations.services.decisions import decide_case, publish_precedent
from annotations.services.discussion import change_position, post_comment, read_discussion
from annotations.services.labels import save_label
from annotations.services.rounds import RELABEL, open_round
from annotations.services.studies import grant_roles

AS_TRACED = {"extraction_recorded": True, "from_dataset": False}
Pool = dict[tuple[str, str], Memory]
"""A dialogue's memories, by store and name."""
FOLDER = Path(__file__).parent / "diagnosis"
DIALOGUES = FOLDER / "dialogues.json"
FIRST, SECOND, DECIDER, CARELESS = "model-a", "model-b", "model-c", "model-d"
MODELS = {FIRST: Role.ANNOTATOR, SECOND: Role.ANNOTATOR, DECIDER: Role.ADJUDICATOR}


class Scripted(Value):
    model_config = ConfigDict(extra="forbid")

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8")))


class ScriptedWrite(Scripted):
    """One write, such as `{ update = "D2:1", text = "…" }`. What it leaves out stays as it was."""

    operation: Operation
    turn: str
    text: str = ""
    """A new text brings the turn's timestamp with it. A first write without one quotes the turn."""
    keywords: str = ""
    tags: str = ""
    context: str = ""
    links: str = ""

    @model_validator(mode="before")
    @classmethod
    def _operation_comes_first(cls, fields: dict[str, Any]) -> dict[str, Any]:
        (operation, turn), *rest = fields.items()
        return dict(rest, operation=operation, turn=turn)

    @property
    def attributes(self) -> dict[str, str]:
        return self.model_dump(exclude={"operation", "turn", "text"}, exclude_defaults=True)


Ranking = dict[str, float] | list[str]
"""Memories from the best down, with scores or without."""
Store = dict[str, list[ScriptedWrite]]


class ScriptedAnswer(Scripted):
    """How a system met one question, and the outcome that this was written to have."""

    response: str
    outcome: Outcome
    unjudgeable_reason: UnjudgeableReason | None = None
    why: str
    retrieved: dict[str, Ranking]
    """By store."""


class System(Scripted):
    """A trace set's file."""

    setup: Setup
    turns_per_write: int
    """How many turns the system reads at a time."""
    memories: dict[str, dict[str, Store]]
    """By dialogue, then by store."""
    cases: dict[str, ScriptedAnswer]
    """By dialogue and the question's place in it, from 0: `allotment_3`."""


class ScriptedLabel(Scripted):
    by: str
    outcome: Outcome | None = None
    note: str = ""


class Remark(Scripted):
    by: str
    text: str
    agrees: bool = False
    """Whether its author comes round to the outcome that the case was written to have."""


class Dispute(Scripted):
    labels: tuple[ScriptedLabel, ...]
    thread: tuple[Remark, ...] = ()
    rationale: str = ""
    """With one, the case has been decided."""
    precedent: str = ""


class Work(Scripted):
    """A study and the labelling done in it. A case is named `trace set/key`."""

    name: str
    trace_sets: tuple[str, ...]
    shuffle_seed: int
    labelled_twice: int
    """How many cases at the front of the queue. Those without a dispute are unanimous."""
    labelled_once: int
    """How many after them."""
    disputes: dict[str, Dispute]


@dataclass(frozen=True)
class DemoDialogue:
    id: str
    turns: dict[str, Turn]
    questions: tuple[Asked, ...]


def read_dialogues(path: Path) -> list[DemoDialogue]:
    [input_file] = open_dialogue_files([path])
    samples = [each for each in input_file.entries if isinstance(each, DatasetSample)]
    return [DemoDialogue(each.key, _turns(each), each.questions) for each in samples]


def _turns(sample: DatasetSample) -> dict[str, Turn]:
    return {
        turn.id: turn.model_copy(update=AS_TRACED)
        for session in sample.sessions
        for turn in session.turns()
    }


def case_records(system: System, dialogues: list[DemoDialogue]) -> Iterator[CaseRecord]:
    for dialogue in dialogues:
        pool = {
            (store, name): Memory(
                id=f"{store.lower()}-{name}", store=store, events=_events(steps, dialogue, system)
            )
            for store, memories in system.memories[dialogue.id].items()
            for name, steps in memories.items()
        }
        for asked in dialogue.questions:
            answer = system.cases[asked.key]
            trace = _trace(dialogue, asked, answer, pool)
            case = asked.case(answer.response)
            yield case.model_copy(update={"setup": system.setup, "trace": trace})


def _trace(dialogue: DemoDialogue, asked: Asked, answer: ScriptedAnswer, pool: Pool) -> Trace:
    evidence = {turn.id: dialogue.turns[turn.id] for turn in asked.evidence if turn}
    return Trace(
        evidence=tuple(evidence.values()),
        stores=tuple(answer.retrieved),
        memories=tuple(
            memory
            for memory in pool.values()
            if any(turn in evidence for event in memory.events for turn in event.source_turns)
        ),
        retrieved=tuple(
            hit for store, names in answer.retrieved.items() for hit in _hits(store, names, pool)
        ),
    )


def _events(
    steps: list[ScriptedWrite], dialogue: DemoDialogue, system: System
) -> tuple[Event, ...]:
    first = dialogue.turns[steps[0].turn]
    text = f"{first.speaker} says: {first.text}"
    attributes: dict[str, str] = {}
    events = []
    for step in steps:
        text, attributes = step.text or text, attributes | step.attributes
        dated = step.text or step.operation in (Operation.ADD, Operation.DELETE)
        events.append(
            Event(
                operation=step.operation,
                text=text,
                timestamp=dialogue.turns[step.turn].timestamp if dated else "",
                source_turns=_read_together(step.turn, dialogue, system.turns_per_write),
                attributes=attributes,
            )
        )
    return tuple(events)


def _read_together(turn: str, dialogue: DemoDialogue, size: int) -> tuple[str, ...]:
    session = dialogue.turns[turn].session
    turns = [each.id for each in dialogue.turns.values() if each.session == session]
    start = turns.index(turn) // size * size
    return tuple(turns[start : start + size])


def _hits(store: str, ranking: Ranking, pool: Pool) -> Iterator[Hit]:
    for rank, name in enumerate(ranking, 1):
        latest = next(event for event in reversed(pool[store, name].events) if event.timestamp)
        score = ranking[name] if isinstance(ranking, dict) else None
        yield Hit(text=latest.text, store=store, rank=rank, score=score, timestamp=latest.timestamp)


@dataclass(frozen=True)
class Content:
    work: Work
    records: dict[str, list[CaseRecord]]
    """By trace set."""
    answers: dict[str, ScriptedAnswer]
    """By `trace set/key`."""


def read_content() -> Content:
    work = Work.read(FOLDER / "work.toml")
    dialogues = read_dialogues(DIALOGUES)
    systems = {name: System.read(FOLDER / f"{name}.toml") for name in work.trace_sets}
    return Content(
        work=work,
        records={
            name: list(_with_verdicts(system, case_records(system, dialogues)))
            for name, system in systems.items()
        },
        answers={
            f"{name}/{key}": answer
            for name, system in systems.items()
            for key, answer in system.cases.items()
        },
    )


def _with_verdicts(system: System, records: Iterable[CaseRecord]) -> Iterator[CaseRecord]:
    """Of an invented harness, whose judge lets a response pass that only misses a detail."""
    for record in records:
        lenient = system.cases[record.id].outcome in (Outcome.CORRECT, Outcome.DETAIL)
        verdict = HarnessVerdict(
            correct=lenient, reason="Invented for the demo. No model judged it."
        )
        yield ResultRecord(**dict(record), verdict=verdict)


def scripted_team(study: Study) -> dict[str, Access]:
    """Add the scripted labellers to the study, and return its whole team by name."""
    for name, role in MODELS.items():
        grant_roles(study=study, user=account_named(name), roles=[role])
    members = User.objects.filter(memberships__study=study)
    return {user.username: Access(user, study) for user in members}


def play_labelling(study: Study, content: Content) -> None:
    """Play the scripted labels, discussions and decisions through the services that people use."""
    team = scripted_team(study)
    work = content.work
    queue = study.cases.select_related("trace_set").order_by("queue_position")
    _play_pilot(study, queue[: work.labelled_twice], content, team)
    for place, case in enumerate(queue[: work.labelled_twice + work.labelled_once]):
        name = f"{case.trace_set.name}/{case.source_key}"
        answer = content.answers[name]
        if dispute := work.disputes.get(name):
            _play_dispute(dispute, case, answer, team)
            continue
        save_label(access=team[FIRST], case=case, assessment=_intended(answer))
        if place < work.labelled_twice:
            save_label(access=team[SECOND], case=case, assessment=_intended(answer, note=""))


def _play_pilot(
    study: Study, cases: Iterable[Case], content: Content, team: dict[str, Access]
) -> None:
    """A first round, in which one labeller blames every failure on extraction. All is sent back."""
    Study.objects.filter(pk=study.pk).update(round_name="pilot")
    grant_roles(study=study, user=(user := account_named(CARELESS)), roles=[Role.ANNOTATOR])
    for case, partner in zip(cases, cycle([FIRST, SECOND])):
        said = _intended(content.answers[f"{case.trace_set.name}/{case.source_key}"], note="")
        save_label(access=team[partner], case=case, assessment=said)
        hasty = said.model_copy(update={"outcome": Outcome.MISSING}) if said.outcome.stage else said
        save_label(access=Access(user, study), case=case, assessment=hasty)
    open_round(study=study, name="main", relabel=RELABEL["all"])


def _play_dispute(
    dispute: Dispute, case: Case, answer: ScriptedAnswer, team: dict[str, Access]
) -> None:
    for opinion in dispute.labels:
        save_label(access=team[opinion.by], case=case, assessment=_stated(opinion, answer))
    for remark in dispute.thread:
        read_discussion(access=team[remark.by], case=case)
        post_comment(access=team[remark.by], case=case, text=remark.text)
        if remark.agrees:
            change_position(access=team[remark.by], case=case, assessment=_intended(answer))
    if dispute.rationale:
        decision = _intended(answer, note=dispute.rationale)
        decide_case(access=team[DECIDER], case=case, assessment=decision)
    if dispute.precedent:
        publish_precedent(access=team[DECIDER], case=case, lesson=dispute.precedent)


def _intended(answer: ScriptedAnswer, *, note: str | None = None) -> Assessment:
    return Assessment(
        outcome=answer.outcome,
        unjudgeable_reason=answer.unjudgeable_reason,
        note=answer.why if note is None else note,
        flags=(Flag.MODEL_LABELLED,),
    )


def _stated(opinion: ScriptedLabel, answer: ScriptedAnswer) -> Assessment:
    if opinion.outcome is None:
        return _intended(answer)
    return Assessment(outcome=opinion.outcome, note=opinion.note, flags=(Flag.MODEL_LABELLED,))
