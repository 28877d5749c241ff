"""Follows each fact of a reference answer from the dialogue to the response."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self

from annotations.core.facts import passages
from annotations.core.facts.fact import Fact, WordedFact
from annotations.core.facts.language import is_asked_in_english, is_readable
from annotations.core.facts.passages import Passages
from annotations.core.facts.reference import read_question, read_reference
from annotations.core.facts.responses import final_answer
from annotations.core.facts.search import ENOUGH, Search, share_in
from annotations.core.facts.words import LIGHT, LONGEST_SOUGHT, pairings, stems
from annotations.core.records import CaseRecord
from annotations.core.trace import Trace

_SOME = 0.3
_EVIDENCE_WORDS = 2
_ANSWER_CHARACTERS = 80


class Presence(StrEnum):
    YES = "yes"
    PARTLY = "partly"
    NO = "no"
    NOT_RECORDED = "not-recorded"
    ELSEWHERE = "elsewhere"
    """It is not in the memories that the trace shows, yet a later stage has it."""


@dataclass(frozen=True, slots=True)
class FactPath:
    fact: Fact
    said: Presence
    extracted: Presence
    kept: Presence
    retrieved: Presence
    answered: Presence

    @property
    def followed(self) -> bool:
        """False for a fact that nothing words, such as a duration that must be worked out."""
        stages = (self.said, self.extracted, self.kept, self.retrieved)
        return Presence.YES in stages or self.said is not Presence.NO

    def reconciled(self) -> Self:
        """What came back was stored, whether or not the trace shows where."""
        later = self.retrieved
        changes: dict[str, Any] = {}
        for stage in ("kept", "extracted"):
            own = getattr(self, stage)
            if (own is Presence.NO and later in (Presence.YES, Presence.PARTLY)) or (
                own is Presence.PARTLY and later is Presence.YES
            ):
                changes[stage] = Presence.ELSEWHERE
            elif own in (Presence.YES, Presence.PARTLY):
                later = own
        return replace(self, **changes)


@dataclass(frozen=True, slots=True)
class Topic:
    stems: frozenset[str]
    """Those of the question, its answer and the response, names aside."""
    evidence: frozenset[str] = frozenset()
    """Those of the evidence, where it does not word the answer and so may bear on it anywhere."""

    def touches(self, text: str) -> bool:
        """Whether a text plausibly bears on the question or its answer."""
        found = stems(text)
        if not self.stems or any(pairings(self.stems, found)):
            return True
        return len(self.evidence & found) >= _EVIDENCE_WORDS


def topic_of(record: CaseRecord) -> Topic:
    if not (is_asked_in_english(record.question) and is_readable(record.reference_answer)):
        return Topic(frozenset())
    question, reference = read_question(record), read_reference(record)
    worded = [f.stems for f in (*reference.facts, *reference.reasons) if isinstance(f, WordedFact)]
    lures = stems(f"{record.trap_answer}\n{record.biased_answer}"[:LONGEST_SOUGHT])
    # What the response drew on explains a wrong answer, however far it is from the question.
    lures |= stems(final_answer(record.response)[:_ANSWER_CHARACTERS])
    own = question.about.union(*worded, lures - LIGHT) - question.speakers
    turns = passages.said(record.trace) or ()
    if any(share_in(fact, turn) >= ENOUGH for fact in reference.facts for turn in turns):
        return Topic(own)
    evidence = frozenset().union(*(stems(turn.text) for turn in turns))
    return Topic(own, evidence - question.speakers - LIGHT)


def follow_facts(record: CaseRecord) -> list[FactPath]:
    """Empty where the reference words nothing to follow: an abstention, another language."""
    reference, search = read_reference(record), Search(record)
    if not search.is_readable():
        return []
    answer = final_answer(record.response)
    return [
        FactPath(
            fact,
            said=_in_dialogue(fact, search.said, record),
            extracted=_in_extraction(fact, search, record.trace),
            kept=_in_memories(fact, search.kept, search),
            retrieved=_in_memories(fact, search.retrieved, search),
            answered=_graded(fact.stated(answer, passages.time_of_evidence(record.trace))),
        ).reconciled()
        for fact in (*reference.facts, *reference.reasons)
    ]


def _in_dialogue(fact: Fact, turns: Passages, record: CaseRecord) -> Presence:
    presence = _graded(max((share_in(fact, turn) for turn in turns or ()), default=0.0))
    some_unread = turns is None or len(turns) < len(record.trace.evidence or ())
    return Presence.NOT_RECORDED if presence is Presence.NO and some_unread else presence


def _in_extraction(fact: Fact, search: Search, trace: Trace) -> Presence:
    written = search.extracted
    if written and not trace.tied_evidence():
        # Any write may be the one that read the evidence, such as an append to a file.
        written = passages.ever_stored(trace)
    presence = _in_memories(fact, written, search)
    if presence is Presence.NO and not search.extraction_recorded(
        turn.ref for turn in search.sources(fact)
    ):
        return Presence.NOT_RECORDED
    return presence


def _in_memories(fact: Fact, memories: Passages, search: Search) -> Presence:
    if memories is None:
        return Presence.NOT_RECORDED
    if search.holders(fact, memories):
        return Presence.YES
    # The words are highlighted wherever they stand, so a flat "no" would contradict the page.
    if isinstance(fact, WordedFact):
        shares = [share_in(fact, memory) for memory in memories]
    else:
        shares = [sighting.share for sighting in search.sightings(fact, memories)]
    return Presence.PARTLY if max(shares, default=0.0) >= _SOME else Presence.NO


def _graded(share: float) -> Presence:
    return Presence.YES if share >= ENOUGH else Presence.PARTLY if share >= _SOME else Presence.NO
