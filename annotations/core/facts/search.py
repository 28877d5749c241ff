"""The texts of a trace at each stage, and a search that tells a fact in them from chance words."""

from functools import cached_property
from itertools import islice
from typing import NamedTuple

from annotations.core.facts.dates import parse_timestamp
from annotations.core.facts.fact import DatedFact, Fact
from annotations.core.facts.reference import read_question
from annotations.core.facts.words import LIGHT, is_asked_in_english, is_readable, stems
from annotations.core.records import CaseRecord
from annotations.core.trace import ENDINGS, Event, Hit, Memory, Operation, Recorded, Trace, Write

ENOUGH = 0.6
"""The share of a fact that a memory must hold to suffice."""

_ON_TOPIC = 0.5
_DISTINCTIVE = 3
"""So many of a fact's words do not meet in one memory by chance."""


class Passage(NamedTuple):
    ref: str
    text: str
    timestamp: str = ""
    valid_from: str = ""
    valid_to: str = ""
    invalidated: bool = False

    @property
    def memory_ref(self) -> str:
        """The write m3.2 belongs to the memory m3."""
        return self.ref.partition(".")[0]


Passages = list[Passage] | None
"""None where that point of the path was not recorded."""


def time_of_evidence(trace: Trace) -> str:
    return next((turn.timestamp for turn in trace.evidence or () if turn.timestamp), "")


def as_written(ref: str, event: Event) -> Passage:
    return Passage(ref, event.text, event.timestamp, event.valid_from)


def as_hit(ref: str, hit: Hit) -> Passage:
    return Passage(ref, hit.text, hit.timestamp, hit.valid_from, hit.valid_to)


def final_state(ref: str, memory: Memory) -> Passage:
    """Links and invalidations leave the timestamp, as does a write that has none."""
    if len(memory.events) == 1 and (only := memory.events[0]).operation is Operation.ADD:
        return Passage(ref, only.text, only.timestamp, only.valid_from, only.valid_to)
    rewrites = [e for e in memory.events if e.operation in (Operation.ADD, Operation.UPDATE)]
    changes = [e for e in memory.events if e.operation is not Operation.LINK] or memory.events
    return Passage(
        ref,
        memory.events[-1].text,
        next((event.timestamp for event in reversed(rewrites) if event.timestamp), ""),
        next((event.valid_from for event in reversed(changes) if event.valid_from), ""),
        changes[-1].valid_to,
        changes[-1].operation is Operation.INVALIDATE,
    )


class Search:
    """One case's trace, laid out for finding facts in it."""

    def __init__(self, record: CaseRecord) -> None:
        self.record, trace = record, record.trace
        self.question = read_question(record)
        self.said: Passages = [
            Passage(ref, f"{turn.text or ''}\n{turn.caption}", turn.timestamp)
            for ref, turn in trace.cited_turns()
            if turn.text or turn.caption
        ] or None
        self._writes, self._tied = list(trace.writes()), trace.tied_evidence()
        self.written = [as_written(write.ref, write.event) for write in self._writes]
        """Every wording that a memory had at some time."""
        self.kept: Passages = None
        if trace.shows_store:
            self.kept = [final_state(ref, m) for ref, m in trace.cited_memories() if not m.deleted]
        self.retrieved: Passages = None
        if trace.retrieved is not None:
            self.retrieved = [as_hit(ref, hit) for ref, hit in trace.cited_hits()]
        self._evidence_days = {parse_timestamp(t.timestamp) for t in trace.evidence or ()} - {None}

    @cached_property
    def session_writes(self) -> list[Write]:
        """The initial writes and those made beside them, however the session was cut up."""
        trace = self.record.trace
        if not self._tied:
            return trace.initial_writes()
        turns = (turn for turn in trace.evidence or () if turn.session and turn.extraction_recorded)
        times = {turn.timestamp for turn in turns} - {""}
        return [
            write
            for write in self._writes
            if (sources := write.event.source_turns)
            and (write.event.timestamp in times or not self._tied.isdisjoint(sources))
        ]

    @cached_property
    def extracted(self) -> list[Passage]:
        refs = {write.ref for write in self.session_writes if write.event.operation not in ENDINGS}
        return [each for each in self.written if each.ref in refs]

    @cached_property
    def from_evidence(self) -> list[Passage]:
        """The writes that may have read the evidence. Any may, where their origin is unknown."""
        trace = self.record.trace
        if Recorded.EXTRACTION not in trace.recorded():
            return []
        if not self._tied:
            return self.written
        own = {each.ref for each in self.extracted}
        unknown = {ref for ref, m in trace.cited_memories() if not m.events[0].source_turns}
        return [each for each in self.written if each.ref in own or each.memory_ref in unknown]

    @cached_property
    def is_readable(self) -> bool:
        """Whether the case and most of its trace are in the language that the word rules know."""
        passages = [*(self.said or ()), *(self.kept or ()), *(self.retrieved or ())]
        half = (len(passages) + 1) // 2
        readable = islice((1 for each in passages if is_readable(each.text)), half)
        return is_english(self.record) and sum(readable) == half

    def sightings(self, fact: Fact, among: Passages, least: float = 0) -> dict[Passage, float]:
        """The memories that bear on the question, with the share of the fact that each holds."""
        return {
            passage: share
            for passage in among or ()
            if (share := share_in(fact, passage))
            and share >= least
            and self.bears_on(fact, passage)
        }

    def stored_copies(self, words: str) -> list[Passage]:
        """What was written from the evidence, and has these words just as they were said."""
        words = words.strip()
        return [each for each in self.from_evidence if words and words in each.text]

    def extraction_recorded(self, turns: tuple[str, ...]) -> bool:
        """Whether the trace shows what came of one of these turns; given none, of them all."""
        trace = self.record.trace
        recorded = {ref: turn.extraction_recorded for ref, turn in trace.cited_turns()}
        shown = any(recorded[ref] for ref in turns) if turns else all(recorded.values())
        return shown and trace.memories is not None and trace.history_recorded

    def bears_on(self, fact: Fact, passage: Passage) -> bool:
        """Whether a memory speaks of the matter asked about, or stems from the evidence."""
        if self.question.is_about_another(passage.text):
            return False
        overlap = self.question.overlap(passage.text)
        # A listed need, such as an allergy, seldom shares a word with the question.
        if overlap >= _ON_TOPIC or (self.record.is_complaint and not isinstance(fact, DatedFact)):
            return True
        if isinstance(fact, DatedFact):
            # Every memory of a session shares its date, so the event itself must be there.
            return bool(overlap) and (self.said is None or self._echoes(passage.text))
        return (
            passage.text in self._descendants
            or parse_timestamp(passage.timestamp) in self._evidence_days
            or len(fact.held_by(passage.text)) >= _DISTINCTIVE
            or (self._echoes(passage.text) if self.said else bool(overlap))
        )

    def in_force(self, passage: Passage) -> bool:
        """A memory marked as ended still answers a question about the past."""
        if not passage.invalidated and (not passage.valid_to or passage.text in self._born_ended):
            return True
        end, asked = parse_timestamp(passage.valid_to), parse_timestamp(self.record.question_date)
        if end and asked and end > asked:
            return True
        return bool(passage.valid_to) and self.question.asks_about_the_past

    def _echoes(self, memory: str) -> bool:
        """Whether a memory took two telling words from the same evidence turn."""
        seen = 0
        for turns in filter(None, map(self._turns_with.get, stems(memory))):
            if seen & turns:
                return True
            seen |= turns
        return False

    @cached_property
    def _turns_with(self) -> dict[str, int]:
        """A bit for each turn, so that thousands of memories are not each compared with all."""
        turns: dict[str, int] = {}
        for n, turn in enumerate(self.said or ()):
            for stem in stems(turn.text) - self.question.speakers - LIGHT:
                turns[stem] = turns.get(stem, 0) | 1 << n
        return turns

    @cached_property
    def _descendants(self) -> set[str]:
        """Every wording of the memories that are known to come from the evidence."""
        tied = (write.memory for write in self.session_writes if write.event.source_turns)
        return {event.text for memory in tied for event in memory.events}

    @cached_property
    def _born_ended(self) -> set[str]:
        firsts = (memory.events[0] for memory in self.record.trace.memories or ())
        return {e.text for e in firsts if e.valid_to and e.operation is Operation.ADD}


def is_english(record: CaseRecord) -> bool:
    return is_asked_in_english(record.question) and is_readable(record.reference_answer)


def share_in(fact: Fact, passage: Passage) -> float:
    share = fact.share(passage.text, passage.timestamp)
    if passage.valid_from and isinstance(fact, DatedFact):
        return max(share, fact.share(passage.valid_from))
    return share
