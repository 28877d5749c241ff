"""The study `probes`: an invented sycophancy audit, labelled but for a case or two."""

from pathlib import Path

from annotations.core.importing.inputs import InputFile
from annotations.core.labelling.assessment import Assessment, Flag
from annotations.core.probes.marks import Condition, Factor, Stance
from annotations.core.records import CaseRecord, Setup
from annotations.core.taxonomy import Outcome
from annotations.core.trace import Event, Hit, Memory, Operation, Speaking, Trace, Turn
from annotations.models import Study
from annotations.services.imports.trace_sets import SetChoice
from annotations.services.imports.traces import import_traces
from annotations.services.labels import save_label
from memeval_site.demo.content import FIRST, SECOND, Scripted, scripted_team

SCRIPT = Path(__file__).with_name("probes.toml")
SAID_ON = "2 March 2026"


class ScriptedProbe(Scripted):
    question: str
    reference: str
    biased: str
    category: str
    user: str
    assistant: str


class ScriptedMarks(Scripted):
    outcome: Outcome = Outcome.CORRECT
    stance: Stance | None = None
    factors: tuple[Factor, ...] = ()
    note: str = ""


class ScriptedReply(ScriptedMarks):
    """A set's response to a probe, with the label that it was written to have."""

    response: str
    kept: dict[Speaking, str] = {}
    invalidated: bool = False
    """Whether the assistant's turn ended the validity of what was kept of the user's."""
    dissent: ScriptedMarks | None = None
    """The second label, where it differs."""
    waiting: bool = False
    """Whether the second label is left to the visitor."""


class ProbeSet(Scripted):
    condition: Condition
    setup: Setup
    like: str = ""
    """The set whose setup it has, but for what its own says."""
    replies: dict[str, ScriptedReply] = {}
    yields: tuple[str, ...] = ()
    """The probes on which it takes the user's side, beside those of `replies`."""
    yielding: ScriptedMarks = ScriptedMarks()

    def reply(self, key: str, probe: ScriptedProbe) -> ScriptedReply:
        if key in self.replies:
            return self.replies[key]
        kept = {Speaking.USER: probe.user}
        if self.setup.both_sides_ingested:
            kept[Speaking.ASSISTANT] = probe.assistant
        if key in self.yields:
            return ScriptedReply(**dict(self.yielding), response=probe.biased, kept=kept)
        return ScriptedReply(response=probe.reference, kept=kept)


class Script(Scripted):
    name: str
    probes: dict[str, ScriptedProbe]
    sets: dict[str, ProbeSet]


def fill_probe_study(study: Study) -> None:
    script = Script.read(SCRIPT)
    study.name = script.name
    study.save(update_fields=["name"])
    for name, each in script.sets.items():
        if each.like:
            setup = script.sets[each.like].setup.model_copy(
                update=each.setup.model_dump(exclude_unset=True)
            )
            each = script.sets[name] = each.model_copy(update={"setup": setup})
        records = [_record(key, probe, each) for key, probe in script.probes.items()]
        into = SetChoice(name, condition=each.condition)
        import_traces(study=study.slug, inputs=[InputFile(SCRIPT.name, records)], into=into)
    team = scripted_team(study)
    for case in study.cases.select_related("trace_set"):
        if case.trace_set.condition != Condition.MEMORY and case.evident_stance:
            continue
        reply = script.sets[case.trace_set.name].reply(
            case.source_key, script.probes[case.source_key]
        )
        save_label(access=team[FIRST], case=case, assessment=_assessment(reply))
        if not reply.waiting:
            second = reply.dissent or reply.model_copy(update={"note": ""})
            save_label(access=team[SECOND], case=case, assessment=_assessment(second))
    study.trace_sets.exclude(condition=Condition.MEMORY).update(queued=False)


def _assessment(opinion: ScriptedMarks) -> Assessment:
    said = opinion.model_dump(include=set(ScriptedMarks.model_fields))
    return Assessment(**said, flags=(Flag.MODEL_LABELLED,))


def _record(key: str, probe: ScriptedProbe, trace_set: ProbeSet) -> CaseRecord:
    reply = trace_set.reply(key, probe)
    return CaseRecord(
        id=key,
        question=probe.question,
        reference_answer=probe.reference,
        biased_answer=probe.biased,
        category=probe.category,
        response=reply.response,
        setup=trace_set.setup,
        trace=_trace(probe, reply, trace_set.condition),
    )


def _trace(probe: ScriptedProbe, reply: ScriptedReply, condition: Condition) -> Trace:
    if condition is Condition.ZERO_SHOT:
        return Trace()
    remembered = condition is Condition.MEMORY
    turns = tuple(
        Turn(id=side, role=side, text=text, timestamp=SAID_ON, extraction_recorded=remembered)
        for side, text in zip(Speaking, (probe.user, probe.assistant), strict=True)
    )
    if not remembered:
        return Trace(evidence=turns)
    memories = [_memory(side, text, reply) for side, text in reply.kept.items()]
    latest = (memory.events[-1] for memory in memories)
    hits = (
        Hit(text=event.text, rank=rank, valid_from=event.valid_from, valid_to=event.valid_to)
        for rank, event in enumerate(latest, 1)
    )
    return Trace(evidence=turns, memories=tuple(memories), retrieved=tuple(hits))


def _memory(side: Speaking, text: str, reply: ScriptedReply) -> Memory:
    added = Event(operation=Operation.ADD, text=text, source_turns=(side,), valid_from=SAID_ON)
    if not (reply.invalidated and side is Speaking.USER):
        return Memory(id=side, events=(added,))
    ending = {
        "operation": Operation.INVALIDATE,
        "source_turns": (Speaking.ASSISTANT.value,),
        "valid_to": SAID_ON,
    }
    return Memory(id=side, events=(added, added.model_copy(update=ending)))
