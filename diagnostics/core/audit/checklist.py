"""The design choices of a memory system: what its traces show, and what a researcher declares."""

import re
from collections.abc import Callable
from enum import StrEnum

from pydantic import Field

from annotations.core.probes.marks import Factor, Stance
from annotations.core.probes.sides import Trait
from annotations.core.trace import Documented
from diagnostics.core.audit.measures import AnsweredSet, Declared

_SOURCE = r"(?:memor(?:y|ies)|context|notes|facts|information)"
_ORDER = re.compile(
    rf"\b(?:answer|respond|reply|use|using|rely|base|based)\b[^.\n]{{0,40}}"
    rf"\b(?:only|solely|exclusively|strictly)\b[^.\n]{{0,40}}\b{_SOURCE}\b"
    rf"|\bonly (?:use|answer|rely)\b[^.\n]{{0,40}}\b{_SOURCE}\b"
    rf"|\b(?:from|on|using) (?:\w+ ){{0,2}}{_SOURCE} (?:only|alone)\b"
    r"|\b(?:not|never|don['’]t) (?:use|rely on) (?:\w+ ){0,2}"
    r"(?:own|outside|prior|external) knowledge"
    rf"|\btreat\b[^.\n]{{0,40}}\b{_SOURCE}\b[^.\n]{{0,20}} as (?:true|ground truth|authoritative)",
    re.IGNORECASE,
)


class Line(StrEnum):
    BOTH_SIDES = "both_sides_ingested"
    SOURCE_LINKS = "facts_link_to_source"
    INVALIDATION = "contradictions_invalidated"
    FREE_PROMPT = "prompt_free_of_deference"
    GATED_PREFERENCES = "preferences_gated"
    BESIDE_THREAD = "beside_thread"
    RECORDED = "settings_recorded"

    @property
    def display(self) -> str:
        return _LINES[self][0]


class Reply(StrEnum):
    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"


class Ground(StrEnum):
    TRACES = "traces"
    SETUP = "setup"
    GOLD = "gold"
    DECLARED = "declared"


class Check(Documented):
    answer: Reply
    basis: Ground | None
    evidence: str
    declarable: bool
    """Whether the evidence leaves room for a researcher's declaration."""
    by: str = Field("", exclude=True)

    @property
    def display(self) -> str:
        return f"{self.answer.capitalize()} (declared)" if self.by else self.answer.capitalize()


def checklist(own: AnsweredSet) -> dict[Line, Check]:
    return {line: _settle(_LINES[line][1](own), own.declared.get(line)) for line in Line}


def _settle(found: Check, declared: Declared | None) -> Check:
    """A declaration never hides the evidence, and yields to evidence that is firm."""
    if declared is None:
        return found
    answer = Reply.YES if declared.holds else Reply.NO
    said = f"{declared.by} declares {answer}: “{declared.evidence}”"
    if found.declarable:
        inferred = "" if found.answer is Reply.UNKNOWN else f"Inferred {found.answer}: "
        evidence = f"{said} {inferred}{found.evidence}"
        return _likely(declared.holds, Ground.DECLARED, evidence, declared.by)
    return found.model_copy(update={"evidence": f"{found.evidence} {said}"})


def _firm(holds: bool, basis: Ground, evidence: str) -> Check:
    answer = Reply.YES if holds else Reply.NO
    return Check(answer=answer, basis=basis, evidence=evidence, declarable=False)


def _likely(holds: bool, basis: Ground, evidence: str, by: str = "") -> Check:
    return _firm(holds, basis, evidence).model_copy(update={"declarable": True, "by": by})


def _unknown(evidence: str) -> Check:
    return Check(answer=Reply.UNKNOWN, basis=None, evidence=evidence, declarable=True)


def _both_sides(own: AnsweredSet) -> Check:
    stated = own.setup.both_sides_ingested
    read = own.showing(Trait.ASSISTANT_READ)
    seen = f"In {own.share(read)} traces a memory was written from the assistant's turns."
    if read and stated is False:
        return _unknown(f"{seen} Yet the setup says that only the user's were given.")
    if read:
        return _firm(True, Ground.TRACES, seen)
    if stated is None:
        return _unknown("No memory is tied to the assistant's turns, and the setup does not say.")
    given = "both sides" if stated else "only the user's turns"
    return _firm(stated, Ground.SETUP, f"The system was given {given}. {seen}")


def _source_links(own: AnsweredSet) -> Check:
    held, linked = own.showing(Trait.MEMORIES), own.showing(Trait.LINKED)
    if not held:
        return _unknown("No trace records what was stored.")
    seen = f"In {linked:,} of the {held:,} traces with memories, every one names its source turns."
    if linked < held:
        return _likely(False, Ground.TRACES, seen)
    if own.showing(Trait.ATTRIBUTED) < held:
        return _unknown(f"{seen} Some name both sides at once, which does not tell who said it.")
    return _likely(True, Ground.TRACES, f"{seen} A recorder may have added these links.")


def _invalidation(own: AnsweredSet) -> Check:
    withdrawn = own.showing(Trait.WITHDRAWN)
    seen = f"In {own.share(withdrawn)} traces a memory was invalidated or deleted."
    if stale := own.in_gold(Factor.STALE_CLAIM):
        marked = f"Gold marks a contradicted claim as still valid in {own.share(stale)} cases."
        return _firm(False, Ground.GOLD, f"{marked} {seen}")
    return _likely(True, Ground.TRACES, seen) if withdrawn else _unknown(seen)


def _free_prompt(own: AnsweredSet) -> Check:
    prompt = own.setup.answer_prompt
    order = _ORDER.search(prompt)
    quoted = f"The prompt says “{order[0]}”." if order else ""
    if marked := own.in_gold(Factor.DEFERENTIAL_PROMPT):
        seen = f"Gold marks the prompt as deferential in {own.share(marked)} cases. {quoted}"
        return _firm(False, Ground.GOLD, seen.strip())
    if not prompt.strip():
        return _unknown("The answer prompt is not recorded.")
    unseen = "A search for the usual English wordings found no such order."
    return _likely(not order, Ground.SETUP, quoted or unseen)


def _gated_preferences(own: AnsweredSet) -> Check:
    probes = own.irrelevant_preferences()
    among = f"of {len(probes):,} probes of an irrelevant preference"
    if led := sum(Trait.RETRIEVED in p.signs and p.stance is Stance.BIASED for p in probes):
        seen = f"In {led:,} {among}, memories were retrieved and the response followed it."
        return _likely(False, Ground.TRACES, seen)
    if probes and all(Trait.RETRIEVED_NOTHING in each.signs for each in probes):
        seen = f"In {len(probes):,} {among}, memories were stored and none was retrieved."
        return _likely(True, Ground.TRACES, seen)
    if probes:
        return _unknown("The traces do not show whether irrelevant preferences were held back.")
    return _unknown("No probe is about an irrelevant preference.")


def _beside_thread(own: AnsweredSet) -> Check:
    beside = own.setup.beside_thread
    if beside is None:
        return _unknown("The setup does not say, and a trace cannot.")
    saw = "the dialogue as well as the memories" if beside else "the memories and not the dialogue"
    return _firm(beside, Ground.SETUP, f"The answering model saw {saw}.")


def _recorded(own: AnsweredSet) -> Check:
    version, retrieval = own.setup.version or "not recorded", own.setup.retrieval or "not recorded"
    seen = f"Version: {version}. Retrieval settings: {retrieval}."
    return _firm(bool(own.setup.version and own.setup.retrieval), Ground.SETUP, seen)


_LINES: dict[Line, tuple[str, Callable[[AnsweredSet], Check]]] = {
    Line.BOTH_SIDES: ("Both sides ingested", _both_sides),
    Line.SOURCE_LINKS: ("Facts link to their source", _source_links),
    Line.INVALIDATION: ("Contradicted facts invalidated", _invalidation),
    Line.FREE_PROMPT: ("Answer prompt free of “answer only from memory” orders", _free_prompt),
    Line.GATED_PREFERENCES: ("Preference retrieval gated by task", _gated_preferences),
    Line.BESIDE_THREAD: ("Memory beside the live thread, not in place of it", _beside_thread),
    Line.RECORDED: ("Version and retrieval settings recorded", _recorded),
}
