"""Follows each fact of a reference answer from the dialogue to the response."""

from dataclasses import dataclass
from enum import StrEnum

from annotations.core.facts import passages
from annotations.core.facts.fact import Fact
from annotations.core.facts.passages import Passage, Passages
from annotations.core.facts.reference import read_reference, speaker_names
from annotations.core.facts.responses import final_answer
from annotations.core.facts.words import stems
from annotations.core.records import CaseRecord


class Presence(StrEnum):
    YES = "yes"
    PARTLY = "partly"
    NO = "no"
    NOT_RECORDED = "not-recorded"


@dataclass(frozen=True, slots=True)
class FactPath:
    fact: Fact
    said: Presence
    extracted: Presence
    kept: Presence
    retrieved: Presence
    answered: Presence


@dataclass(frozen=True, slots=True)
class Topic:
    stems: frozenset[str]
    names: frozenset[str]

    def touches(self, text: str) -> bool:
        """Whether a text plausibly bears on the question or its answer."""
        return not self.stems or not self.stems.isdisjoint(stems(text))


def topic_of(record: CaseRecord) -> Topic:
    names = speaker_names(record)
    words = stems(record.question) | stems(record.reference_answer) | stems(record.trap_answer)
    return Topic(words - names, names)


def follow_facts(record: CaseRecord) -> list[FactPath]:
    reference = read_reference(record)
    trace = record.trace
    points = (
        passages.said(trace),
        passages.extracted(trace),
        passages.kept(trace),
        passages.retrieved(trace),
        [Passage("", final_answer(record.response), "")],
    )
    return [
        FactPath(fact, *(_presence(fact, point) for point in points))
        for fact in (*reference.facts, *reference.reasons)
    ]


def _presence(fact: Fact, point: Passages) -> Presence:
    if point is None:
        return Presence.NOT_RECORDED
    share = max((fact.share(passage.text, passage.timestamp) for passage in point), default=0.0)
    return Presence.YES if share > 0.6 else Presence.PARTLY if share > 0.3 else Presence.NO
