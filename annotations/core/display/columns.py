"""A trace arranged for reading: its four columns, and the table that follows each fact.

In the columns, repeats are merged, entries are tied together and the unrelated is folded.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, TypeVar

from annotations.core.batches import by_key
from annotations.core.display.chains import ShownChain, lay_out_chain
from annotations.core.display.marking import DatedText, Group, Marked, Marker, Topic, fold_runs
from annotations.core.facts.dates import parse_timestamp
from annotations.core.facts.fact import Fact, WordedFact
from annotations.core.facts.paths import FactPath, FactPaths, Support
from annotations.core.facts.responses import final_answer
from annotations.core.facts.search import ENOUGH, Passages, share_in, time_of_evidence
from annotations.core.facts.whole_memory import Originals
from annotations.core.records import CaseRecord, Expected
from annotations.core.trace import Event, Hit, Operation, Turn, Write

_BEST_HITS = 3
_SOME = 0.3
_BLANK_LINES = re.compile(r"\n(?:[^\S\n]*\n)+")

UNRELATED = "unrelated"
ELSEWHERE = "from elsewhere in the dialogue"


@dataclass(frozen=True)
class Card:
    refs: list[str]
    """Its reference, then those of its repeats."""
    memories: list[str]
    """The memories that it belongs to. Cards that share one light up together."""


@dataclass(frozen=True)
class TurnCard(Card):
    turn: Turn
    text: Marked
    caption: Marked
    silent_stores: list[str]
    """The stores that read the turn and wrote nothing."""


@dataclass(frozen=True)
class InitialCard(Card):
    event: Event
    stores: list[str]
    text: Marked
    attributes: dict[str, Marked]


@dataclass(frozen=True)
class ChainCard(Card):
    stores: list[str]
    chain: ShownChain


@dataclass(frozen=True)
class HitCard(Card):
    hits: list[Hit]
    text: Marked
    stored_at: str
    """The timestamp at storage, where it is not the one that came back."""


Shown = TypeVar("Shown", bound=Card)


class Columns:
    def __init__(self, record: CaseRecord, *, aids: bool) -> None:
        self.record = record
        self.trace = trace = record.trace
        self.aids = aids
        paths = FactPaths(record)
        self.facts = fact_rows(paths) if aids else []
        self._topic = Topic(paths) if aids else None
        self._marker = Marker([row.fact for row in self.facts], aids=aids)
        self._initial = trace.initial_writes() if trace.history_recorded else []
        self._memories = dict(trace.cited_memories())
        self._originals = Originals(trace)

    @property
    def reference(self) -> Marked:
        """Empty where it only lists the rubric's items."""
        text = self.record.reference_answer
        repeats = self.rubric and tuple(re.split(r"\n| \| ", text)) == self.record.rubric
        return [] if repeats else self._marker.mark(text)

    @property
    def rubric(self) -> list[Marked]:
        abstains = self.record.expected is Expected.ABSTENTION
        return [self._marker.mark(item) for item in self.record.rubric if not abstains]

    @property
    def response(self) -> Marked:
        return self._marker.mark(_BLANK_LINES.sub("\n", self.record.response))

    @cached_property
    def extraction_recorded(self) -> bool:
        turns = self.trace.evidence
        read = not turns or any(turn.extraction_recorded for turn in turns)
        known = self.trace.memories is not None and self.trace.history_recorded
        return known and (read or bool(self._initial))

    @cached_property
    def turns(self) -> list[TurnCard]:
        sourced = by_key((name, w) for w in self._initial for name in w.event.source_turns)
        return [self._turn_card(ref, turn, sourced) for ref, turn in self.trace.cited_turns()]

    @cached_property
    def initial(self) -> list[Group[InitialCard]]:
        repeats = by_key(
            ((w.event.text, w.event.timestamp, w.event.operation is Operation.DELETE), w)
            for w in self._initial
        ).values()
        cards = [self._initial_card(writes) for writes in repeats]
        cards.sort(key=lambda card: -self._marker.matches(_passage(card.event)).total())
        return _fold_to_end(cards, lambda card: self._fold(card.text, [card.event.text]))

    @cached_property
    def chains(self) -> list[Group[ChainCard]]:
        initial_refs = {write.ref for write in self._initial}
        from_evidence = {_memory_ref(write) for write in self._initial}
        repeats = by_key(
            ((ref in from_evidence, *((e.operation, e.text, e.valid_to) for e in m.events)), ref)
            for ref, m in self._memories.items()
        ).values()
        cards = [self._chain_card(refs, initial_refs) for refs in repeats]
        cards.sort(key=lambda card: -card.chain.matches)

        def reason(card: ChainCard) -> str:
            ref = card.refs[0]
            if ref not in from_evidence and self.trace.history_recorded:
                return ELSEWHERE
            texts = [event.text for event in self._memories[ref].events]
            return "" if card.chain.matches else self._fold([], texts)

        return _fold_to_end(cards, reason)

    @cached_property
    def retrieved(self) -> list[Group[HitCard]]:
        ranked = sorted(self.trace.cited_hits(), key=lambda cited: cited[1].rank or 0)
        repeats = by_key(((c[1].text, c[1].timestamp, c[1].valid_to), c) for c in ranked).values()
        cards = [self._hit_card(dict(cited)) for cited in repeats]

        def reason(card: HitCard) -> str:
            return "" if card is cards[0] else self._fold(card.text, [card.hits[0].text])

        return fold_runs(cards, reason)

    @cached_property
    def best_hits(self) -> list[HitCard]:
        """For each fact that came back, the memory that matches it best, wherever it ranks."""
        cards = [card for group in self.retrieved for card in group.entries]
        matches = [self._marker.matches(_passage(card.hits[0])) for card in cards]
        best = set()
        for number, row in enumerate(self.facts, 1):
            words = [counts[number] for counts in matches]
            if row.retrieved is Presence.YES and any(words):
                best.add(words.index(max(words)))
        return [cards[position] for position in sorted(best)[:_BEST_HITS]]

    def _fold(self, marked: Marked, texts: list[str]) -> str:
        holds_fact = any(piece.fact for piece in marked)
        related = not self._topic or holds_fact or any(map(self._topic.touches, texts))
        return "" if related else UNRELATED

    def _turn_card(self, ref: str, turn: Turn, sourced: dict[str, list[Write]]) -> TurnCard:
        writes = [*sourced.get(turn.id, ()), *sourced.get(turn.session, ())]
        linked = not self._initial or bool(sourced)
        known = turn.extraction_recorded and self.extraction_recorded and linked
        wrote = {write.memory.store for write in writes}
        return TurnCard(
            refs=[ref],
            memories=_distinct(map(_memory_ref, writes)),
            turn=turn,
            text=self._marker.mark(turn.text or "", turn.timestamp),
            caption=self._marker.mark(turn.caption),
            silent_stores=[store for store in self.trace.stores if known and store not in wrote],
        )

    def _initial_card(self, writes: list[Write]) -> InitialCard:
        event = writes[0].event
        return InitialCard(
            refs=[write.ref for write in writes],
            memories=_distinct(map(_memory_ref, writes)),
            event=event,
            stores=_distinct(write.memory.store for write in writes),
            text=self._marker.mark(event.text, event.timestamp),
            attributes={name: self._marker.mark(text) for name, text in event.attributes.items()},
        )

    def _chain_card(self, refs: list[str], initial_refs: set[str]) -> ChainCard:
        same = [self._memories[ref] for ref in refs]
        chain = lay_out_chain(refs[0], same[0], initial_refs, self._marker)
        return ChainCard(refs, refs, _distinct(each.store for each in same), chain)

    def _hit_card(self, hits: dict[str, Hit]) -> HitCard:
        first = next(iter(hits.values()))
        refs = self._originals.of(hits.values())
        chains = (self._memories[ref].events for ref in refs)
        stored = [next((e.timestamp for e in events if e.timestamp), "") for events in chains]
        moved = stored and not any(_same_day(first.timestamp, each) for each in stored)
        return HitCard(
            refs=list(hits),
            memories=refs,
            hits=list(hits.values()),
            text=self._marker.mark(first.text, first.timestamp),
            stored_at=stored[0] if moved and first.timestamp else "",
        )


def _fold_to_end(entries: Iterable[Shown], reason: Callable[[Shown], str]) -> list[Group[Shown]]:
    groups = by_key((reason(entry), entry) for entry in entries)
    return [Group(groups[why], why) for why in sorted(groups, key=bool)]


def _same_day(retrieved_at: str, stored_at: str) -> bool:
    """True also where the time of storage is unknown, since then nothing is known to have moved."""
    days = parse_timestamp(retrieved_at), parse_timestamp(stored_at)
    return days[0] == days[1] if all(days) else stored_at in ("", retrieved_at)


def _passage(entry: Event | Hit) -> DatedText:
    return DatedText(entry.text, entry.timestamp)


def _memory_ref(write: Write) -> str:
    return write.ref.partition(".")[0]


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, names)))


class Presence(StrEnum):
    YES = "yes"
    PARTLY = "partly"
    NO = "no"
    NOT_RECORDED = "not-recorded"
    ELSEWHERE = "elsewhere"
    """The evidence's own memories lack it, but another memory has it."""


class FactRow(NamedTuple):
    fact: Fact
    followed: bool
    """False for a fact that is never stated outright, such as a duration to be worked out."""
    said: Presence
    extracted: Presence
    kept: Presence
    retrieved: Presence
    answered: Presence
    rank_below_cutoff: int


def fact_rows(paths: FactPaths) -> list[FactRow]:
    """Empty where there is nothing to follow, as for an abstention or another language."""
    facts = paths.reference.shown
    return [_row(fact, paths.path(fact)) for fact in facts] if paths.search.is_readable else []


def _row(fact: Fact, path: FactPath) -> FactRow:
    search, record = path.search, path.search.record
    said = _said(fact, path)
    is_seen = said is not Presence.NO or bool(path.hits or path.memories or path.writes)
    in_the_end = bool(path.hits or (path.memories and not path.moved))
    answered = fact.stated(final_answer(record.response), time_of_evidence(record.trace))
    return FactRow(
        fact,
        followed=is_seen and not (path.must_be_worked_out or path.by_whole_turns),
        said=said,
        extracted=_sign(path, path.stored, search.from_evidence, in_the_end or bool(path.writes)),
        kept=_sign(path, path.kept, search.kept, in_the_end),
        retrieved=_sign(path, path.retrieved, search.retrieved, elsewhere=False),
        answered=_graded(answered),
        rank_below_cutoff=0 if path.hits else path.rank_below_cutoff,
    )


def _said(fact: Fact, path: FactPath) -> Presence:
    turns = path.search.said or ()
    presence = _graded(max((share_in(fact, turn) for turn in turns), default=0.0))
    if presence is not Presence.NO:
        return presence
    if path.support is Support.SAID:
        return Presence.PARTLY
    some_unread = not turns or len(turns) < len(path.search.record.trace.evidence or ())
    return Presence.NOT_RECORDED if some_unread else presence


def _sign(path: FactPath, reached: bool | None, among: Passages, elsewhere: bool) -> Presence:
    if reached is not False:
        return Presence.YES if reached else Presence.NOT_RECORDED
    if elsewhere:
        return Presence.ELSEWHERE
    # The words are highlighted wherever they stand, so a flat "no" would contradict the page.
    if isinstance(path.fact, WordedFact):
        shares = [share_in(path.fact, memory) for memory in among or ()]
    else:
        shares = list(path.search.sightings(path.fact, among).values())
    return Presence.PARTLY if max(shares, default=0.0) >= _SOME else Presence.NO


def _graded(share: float) -> Presence:
    return Presence.YES if share >= ENOUGH else Presence.PARTLY if share >= _SOME else Presence.NO
