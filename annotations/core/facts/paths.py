"""The path of each needed fact, which the page, fact survival and the tracer's verdict all read.

A memory can only hold what was said. So a fact is cut down to the words that the evidence has,
and an answer that must be worked out is followed by way of the turns that it rests on.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property, lru_cache
from itertools import chain, islice

from annotations.core.facts.dates import dates_in, parse_timestamp
from annotations.core.facts.fact import WHOLE, DatedFact, Fact, WordedFact
from annotations.core.facts.reference import read_reference
from annotations.core.facts.search import ENOUGH, Passage, Passages, Search, as_hit, share_in
from annotations.core.facts.words import LIGHT, stems
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Stage
from annotations.core.trace import Turn

_ENOUGH_OF_PREMISE = 0.4
_HALF = 0.5
_NEARBY_DAYS = 7
_MOST_PREMISES = 50
"""Each is sought in every memory. An answer seldom rests on more than a few turns."""
_PHRASE = 2
"""So many shared words are more than chance."""


class Support(Enum):
    SAID = auto()
    """The evidence states the fact."""
    REWORDED = auto()
    """The evidence has a word of it, and probably says the rest in another way."""
    UNSEEN = auto()
    """It has none, or was not recorded. The fact may have been in a photo."""
    PREMISE = auto()
    """This is not the answer, but something that the answer is worked out from."""


@dataclass(frozen=True)
class FactPath:
    """`stored`, `kept` and `retrieved` are None where the trace does not show that step.

    The first two count only what came of the evidence. A trace shows other memories only if they
    were retrieved, so counting those would make a store look better at a higher top-k.
    """

    search: Search
    fact: Fact
    """What is looked for."""
    support: Support
    turns: tuple[str, ...] = ()
    """References of the evidence turns that state it."""

    @cached_property
    def stored(self) -> bool | None:
        if self._copied or self._by_words(self.search.from_evidence):
            return True
        known = self.search.extraction_recorded(self.turns) and not self.caption_left_out
        return False if known else None

    @cached_property
    def kept(self) -> bool | None:
        if not self.search.record.trace.history_recorded:
            return bool(self.memories) and not self.moved
        if self.stored is None or self.search.kept is None:
            return None
        own = {write.memory_ref for write in self.search.from_evidence}
        return self.stored and not self.moved and any(each.ref in own for each in self.memories)

    @property
    def retrieved(self) -> bool | None:
        return None if self.search.retrieved is None else bool(self.hits)

    @property
    def lost_at(self) -> Stage | None:
        """None if it reached the model. Any memory counts, since any can supply the answer."""
        if self.hits:
            return None
        if self.memories and not self.moved:
            return Stage.RETRIEVAL
        return Stage.UPDATE if self.memories or self.writes else Stage.EXTRACTION

    @property
    def loss_recorded(self) -> bool:
        """If not, `lost_at` is only the earliest stage that may have lost it."""
        if self.lost_at is Stage.EXTRACTION:
            return self.stored is not None
        step = self.search.kept if self.lost_at is Stage.UPDATE else self.search.retrieved
        return step is not None

    @cached_property
    def writes(self) -> list[Passage]:
        """Each wording of a memory that ever held it."""
        return self._holding(self.search.written)

    @cached_property
    def memories(self) -> list[Passage]:
        """The memories that still held it in the end."""
        return self._holding(self.search.kept)

    @cached_property
    def hits(self) -> list[Passage]:
        return self._holding(self.search.retrieved)

    @property
    def rank_below_cutoff(self) -> int:
        """Of the first hit that holds it among those that the model did not see, or 0."""
        below = self.search.record.trace.below_cutoff or ()
        unseen = {as_hit("", hit): hit.rank or 0 for hit in reversed(below)}
        return min(map(unseen.__getitem__, self._holding(list(unseen))), default=0)

    @cached_property
    def moved(self) -> tuple[Passage, Passage] | None:
        """A memory and its retrieved copy, whose timestamp makes it name another date."""
        if self.hits or not isinstance(self.fact, DatedFact):
            return None
        dated = [hit for hit in self.search.retrieved or () if parse_timestamp(hit.timestamp)]
        copies = {hit.text: hit for hit in reversed(dated)}
        return next(((m, copies[m.text]) for m in self.memories if m.text in copies), None)

    @property
    def enough(self) -> float:
        """The share that a memory must hold. Only part of a premise matters to the answer."""
        return _ENOUGH_OF_PREMISE if self.support is Support.PREMISE else ENOUGH

    @property
    def counts_for_survival(self) -> bool:
        """Decided by the question and the evidence alone, so that all systems count the same."""
        unchecked = self.search.said is None and not self.search.question.asks_to_work_out
        return self.support is Support.SAID or unchecked or bool(self.search.record.needs)

    @property
    def must_be_worked_out(self) -> bool:
        search = self.search
        if self.support is Support.SAID or search.record.needs or self._by_words(search.retrieved):
            return False
        if isinstance(self.fact, DatedFact):
            return search.said is not None
        return search.question.asks_to_work_out

    @property
    def by_whole_turns(self) -> bool:
        """No memory has its words, so the word-for-word copies of its turns stand for it."""
        return self.support is not Support.SAID and bool(self._copied)

    @property
    def caption_left_out(self) -> bool:
        """Its turn was stored word for word without the photo, which the system may never see."""
        return any(
            self._is_only_shown(turn) and self.search.stored_copies(turn.text or "")
            for turn in self.source_turns
        )

    @property
    def source_turns(self) -> list[Turn]:
        cited = self.search.record.trace.cited_turns()
        return [turn for ref, turn in cited if ref in self.turns or (turn.text and not self.turns)]

    @cached_property
    def _copied(self) -> dict[str, float]:
        """Its turns that were stored word for word, and the share of it that those copies hold."""
        search = self.search
        texts = [t.caption if self._is_only_shown(t) else t.text or "" for t in self.source_turns]
        copied = {
            text.strip(): max(share_in(self.fact, each) for each in copies)
            for text in texts
            if (copies := search.stored_copies(text))
        }
        if self.support is Support.SAID or not copied:
            return copied
        anywhere = [*search.written, *(search.kept or ()), *(search.retrieved or ())]
        complete = all(text.strip() in copied for text in texts)
        return dict.fromkeys(copied, 0.0) if complete and not self._by_words(anywhere) else {}

    def _is_only_shown(self, turn: Turn) -> bool:
        return self.fact.share(turn.caption) >= self.enough > self.fact.share(turn.text or "")

    def _by_words(self, among: Passages) -> list[Passage]:
        """The memories that suffice for the fact, best first."""
        shares = self.search.sightings(self.fact, among, self.enough)
        return sorted(filter(self.search.in_force, shares), key=lambda each: -shares[each])

    def _holding(self, among: Passages) -> list[Passage]:
        """A copy of any turn that states the fact holds it. Otherwise each turn is needed."""
        by_turn = [
            [
                each
                for each in among or ()
                if text in each.text
                and self.search.in_force(each)
                and share_in(self.fact, each) >= min(share, self.enough)
            ]
            for text, share in self._copied.items()
        ]
        copies = by_turn if self.support is Support.SAID or all(by_turn) else []
        return list(dict.fromkeys(chain(self._by_words(among), *copies)))


class FactPaths:
    """The paths of one case. Each is worked out once, and only as far as somebody reads it."""

    def __init__(self, record: CaseRecord) -> None:
        self.record = record
        self.reference = read_reference(record)
        self._paths: dict[Fact, FactPath] = {}

    @staticmethod
    @lru_cache(maxsize=1)
    def of(record: CaseRecord) -> "FactPaths":
        """A case's verdict and its survival are asked for in turn, and so share the work."""
        return FactPaths(record)

    @cached_property
    def search(self) -> Search:
        return Search(self.record)

    def path(self, fact: Fact) -> FactPath:
        if fact not in self._paths:
            self._paths[fact] = _as_said(fact, self.search)
        return self._paths[fact]

    def behind(self, missed: tuple[Fact, ...]) -> list[FactPath]:
        """The paths that can explain why a response missed these facts.

        Empty where the answer must be worked out, and the trace does not say from what.
        """
        paths = list(map(self.path, self.reference.needs or missed))
        said = [path for path in paths if path.support is Support.SAID]
        if not paths or any(path.must_be_worked_out for path in paths):
            turns = islice(self.record.trace.cited_turns(), _MOST_PREMISES)
            return said or [_premise(ref, turn, self.search) for ref, turn in turns]
        return [path for path in paths if not (said and path.support is Support.REWORDED)]


def _as_said(fact: Fact, search: Search) -> FactPath:
    shares = {turn: share_in(fact, turn) for turn in search.said or ()}
    most = max(shares.values(), default=0.0)
    sources = [turn for turn, share in shares.items() if share == most]
    refs = tuple(turn.ref for turn in sources)
    if isinstance(fact, DatedFact):
        if most == WHOLE:
            return FactPath(search, fact, Support.SAID, refs)
        return _nearby_date(fact, search) or FactPath(search, fact, Support.UNSEEN)
    if not most:
        return FactPath(search, fact, Support.UNSEEN)
    held = fact.held_by(sources[0].text)
    if len(held) >= _PHRASE or most >= _HALF:
        return FactPath(search, replace(fact, stems=held), Support.SAID, refs)
    return FactPath(search, fact, Support.REWORDED, refs)


def _nearby_date(fact: DatedFact, search: Search) -> FactPath | None:
    """A reference often rounds a date, or misses it by a day."""
    for turn in search.said or ():
        for start, end, period, anchor in dates_in(turn.text, turn.timestamp):
            close = abs((period.first - fact.period.first).days) <= _NEARBY_DAYS
            if close or period.shared_days(fact.period):
                as_said = DatedFact(turn.text[start:end], period, anchor)
                return FactPath(search, as_said, Support.SAID, (turn.ref,))
    return None


def _premise(ref: str, turn: Turn, search: Search) -> FactPath:
    """The words of a turn that its most pertinent memory took over; without one, all of them."""
    question, trace = search.question, search.record.trace
    if text := f"{turn.text or ''} {turn.caption}".strip():
        whole = stems(text) - question.speakers - LIGHT
        echoes = [whole & stems(memory.text) for memory in search.extracted]
        gists = [echo for echo in echoes if _is_pertinent(echo, whole, search)]
    else:
        whole = frozenset()
        writes = (w.event for w in trace.initial_writes() if turn.id in w.event.source_turns)
        gists = [stems(e.text) - question.speakers for e in writes if question.overlap(e.text)]
    gist = max(gists, key=lambda gist: (len(gist & question.about), len(gist)), default=whole)
    # The question's own words are in every such turn, and cannot tell one from another.
    fact = WordedFact(text, gist - question.about or gist)
    return FactPath(search, fact, Support.PREMISE, (ref,))


def _is_pertinent(echo: frozenset[str], whole: frozenset[str], search: Search) -> bool:
    """A memory keeps what the turn says of the matter asked about, or much of the turn."""
    asked = whole & search.question.about
    if len(echo) < _PHRASE:
        return False
    if asked or search.question.asks_inference:
        return bool(echo & asked) or len(echo) >= _ENOUGH_OF_PREMISE * len(whole)
    return True
