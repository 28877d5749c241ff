"""Looks for a fact among memories, telling a real sighting from the same words by chance."""

from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from annotations.core.facts import passages
from annotations.core.facts.dates import parse_timestamp
from annotations.core.facts.fact import DatedFact, Fact
from annotations.core.facts.language import is_asked_in_english, is_readable
from annotations.core.facts.passages import Passage, Passages
from annotations.core.facts.reference import read_question
from annotations.core.facts.words import LIGHT, stems
from annotations.core.records import CaseRecord
from annotations.core.trace import Operation, Trace

ENOUGH = 0.6
"""The share of a fact that a memory must hold to suffice."""

_ON_TOPIC = 0.5
_DISTINCTIVE = 3
"""So many of a fact's words do not meet in one memory by chance."""
_ECHO = 2
"""So many shared words tie a memory to an evidence turn."""


class Sighting(NamedTuple):
    passage: Passage
    share: float


class Search:
    """One case's trace, laid out for finding facts in it."""

    def __init__(self, record: CaseRecord) -> None:
        trace = record.trace
        self.question = read_question(record)
        self.said = passages.said(trace)
        self.extracted = passages.extracted(trace)
        self.kept = passages.kept(trace)
        self.retrieved = passages.retrieved(trace)
        self._readable = is_asked_in_english(record.question) and is_readable(
            record.reference_answer
        )
        self._asked_on = parse_timestamp(record.question_date)
        days = {parse_timestamp(turn.timestamp) for turn in trace.evidence or ()}
        self._evidence_days = days - {None}
        self._unrecorded = {
            ref for ref, turn in trace.cited_turns() if not turn.extraction_recorded
        }
        firsts = (memory.events[0] for memory in trace.memories or ())
        self._born_ended = {e.text for e in firsts if e.valid_to and e.operation is Operation.ADD}
        self._descendants = _descendants(trace)

    def is_readable(self) -> bool:
        """Whether the case and most of its trace are in the language that the word rules know."""
        texts = [
            each.text for part in (self.said, self.kept, self.retrieved) for each in part or ()
        ]
        return self._readable and 2 * sum(map(is_readable, texts)) >= len(texts)

    def sightings(self, fact: Fact, among: Passages) -> list[Sighting]:
        """The memories that hold some of the fact and bear on the question, best first."""
        found = [
            Sighting(passage, share)
            for passage in among or ()
            if (share := share_in(fact, passage)) and self.bears_on(fact, passage)
        ]
        return sorted(found, key=attrgetter("share"), reverse=True)

    def holders(self, fact: Fact, among: Passages, enough: float = ENOUGH) -> list[Passage]:
        """The memories that suffice for the fact."""
        found = self.sightings(fact, among)
        return [passage for passage, share in found if share >= enough and self.in_force(passage)]

    def sources(self, fact: Fact) -> list[Passage]:
        """The evidence turns that hold most of the fact."""
        shares = [(share_in(fact, turn), turn) for turn in self.said or ()]
        most = max((share for share, _ in shares), default=0.0)
        return [turn for share, turn in shares if share and share == most]

    def extraction_recorded(self, turns: Iterable[str]) -> bool:
        """Whether the trace shows what came of one of these turns; given none, of them all."""
        if self.extracted is None:
            return False
        refs = set(turns)
        return not refs <= self._unrecorded if refs else not self._unrecorded

    def bears_on(self, fact: Fact, passage: Passage) -> bool:
        """Whether a memory speaks of the matter asked about, or stems from the evidence."""
        if self.question.is_about_another(passage.text):
            return False
        overlap = self.question.overlap(passage.text)
        if overlap >= _ON_TOPIC:
            return True
        if isinstance(fact, DatedFact):
            # Every memory of a session shares its date, so the event itself must be there.
            return bool(overlap) and (self.said is None or bool(self.echoed(passage.text)))
        return (
            passage.text in self._descendants
            or parse_timestamp(passage.timestamp) in self._evidence_days
            or len(fact.held_by(passage.text)) >= _DISTINCTIVE
            or bool(self.echoed(passage.text) if self.said else overlap)
        )

    def in_force(self, passage: Passage) -> bool:
        """A memory marked as ended still answers a question about the past."""
        if not passage.invalidated and (not passage.valid_to or passage.text in self._born_ended):
            return True
        end = parse_timestamp(passage.valid_to)
        if end and self._asked_on and end > self._asked_on:
            return True
        return bool(passage.valid_to) and self.question.asks_about_the_past

    def echo(self, memory: str, turn: str) -> frozenset[str]:
        """The telling words that a memory took from a turn."""
        return (stems(memory) & stems(turn)) - self.question.speakers - LIGHT

    def echoed(self, memory: str, words: int = _ECHO) -> int:
        """A bit for each turn from which a memory took so many telling words.

        With bits, thousands of memories need not each be compared with thousands of turns.
        """
        sharing = [-1] + [0] * words
        for stem in stems(memory):
            if turns := self._turns_with.get(stem):
                for count in range(words, 0, -1):
                    sharing[count] |= sharing[count - 1] & turns
        return sharing[words]

    @cached_property
    def _turns_with(self) -> dict[str, int]:
        turns: dict[str, int] = {}
        for n, turn in enumerate(self.said or ()):
            for stem in stems(turn.text) - self.question.speakers - LIGHT:
                turns[stem] = turns.get(stem, 0) | 1 << n
        return turns


def _descendants(trace: Trace) -> set[str]:
    """Every wording of the memories that are known to come from the evidence."""
    tied = (write.memory for write in passages.writes_in_session(trace) if write.event.source_turns)
    return {event.text for memory in tied for event in memory.events}


def share_in(fact: Fact, passage: Passage) -> float:
    share = fact.share(passage.text, passage.timestamp)
    if passage.valid_from and isinstance(fact, DatedFact):
        return max(share, fact.share(passage.valid_from))
    return share
