"""One fact of a reference answer, and how much of it a text holds."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import product

from annotations.core.batches import by_key
from annotations.core.facts.dates import Period, beginnings, dates_in, parse_timestamp
from annotations.core.facts.words import (
    described_words,
    is_number,
    name_pairs,
    pairings,
    places,
    stems,
    words_with,
)

WHOLE = 1.0
NEAR = 0.4
"""The share of a date that overlaps the right one, and is too vague or too narrow."""

_MOST_VAGUE = 31
"""A period this many times longer than another says nothing about it."""


@dataclass(frozen=True)
class WordedFact:
    text: str
    """As the reference answer words it."""
    stems: frozenset[str]

    def words(self, text: str, timestamp: str = "") -> set[str]:
        """The different words of a text that match this fact."""
        return words_with(found, text) if (found := self._matches(text)) else set()

    def spans(self, text: str, timestamp: str = "") -> list[tuple[int, int]]:
        """The character ranges of a text that match this fact, in order and apart."""
        return places(found, text) if (found := self._matches(text)) else []

    def _matches(self, text: str) -> set[str]:
        return {stem for _, stem in pairings(self.stems, stems(text))}

    def share(self, text: str, timestamp: str = "") -> float:
        """How much of this fact can be read from a text, from 0 to 1."""
        if not (pairs := pairings(self.stems, stems(text))):
            return 0.0
        held = frozenset(dict(pairs))
        share = len(held) / len(self.stems)
        # "Four months" is hardly present in "three months", nor "Lake Como" in "Lake Garda".
        if share < 1 and (not self._numbers <= held or self._renamed(text, held)):
            return share / 2
        return share

    def stated(self, answer: str, timestamp: str = "") -> float:
        """How much of this fact an answer gives. "A red bicycle" is no red car or blue bicycle."""
        share = self.share(answer)
        return share / 2 if 0 < share < 1 and self._has_rival(answer) else share

    def _has_rival(self, answer: str) -> bool:
        """Whether a number or another adjective or noun stands in place of the missing words."""
        added = stems(answer) - stems(self.text)
        if self._numbers and added and all(map(is_number, added)):
            return True
        pair = next((each for each in described_words(self.text) if set(each) == self.stems), None)
        if not pair:
            return False
        kept = 0 if pair[0] in self.held_by(answer) else 1
        return any(each[kept] == pair[kept] for each in described_words(answer))

    def held_by(self, text: str) -> frozenset[str]:
        return frozenset(dict(pairings(self.stems, stems(text))))

    @cached_property
    def _numbers(self) -> frozenset[str]:
        return frozenset(filter(is_number, self.stems))

    @cached_property
    def _other_halves(self) -> dict[tuple[int, str], list[str]]:
        """For the first (0) or second (1) half of each name in this fact, its other halves."""
        sides = product(name_pairs(self.text), (0, 1))
        return by_key(((n, pair[n]), pair[1 - n]) for pair, n in sides if pair[1 - n] in self.stems)

    def _renamed(self, text: str, held: frozenset[str]) -> bool:
        """Whether the text has half of a name in this fact, joined to another half."""
        return bool(self._other_halves) and any(
            half in held and not held.issuperset(self._other_halves.get((side, half), ()))
            for pair in name_pairs(text)
            for side, half in enumerate(pair)
        )


@dataclass(frozen=True, slots=True)
class DatedFact:
    text: str
    period: Period
    anchor: date | None = None
    """The day that the reference counts from, as in "the week before 9 June"."""

    def words(self, text: str, timestamp: str = "") -> set[str]:
        return {text[start:end] for start, end in self.spans(text, timestamp)}

    def spans(self, text: str, timestamp: str = "") -> list[tuple[int, int]]:
        mentions = (*dates_in(text, timestamp), *beginnings(text, timestamp))
        implying = set(filter(self._implied_by, {mention.period for mention in mentions}))
        found = sorted((m.start, m.end) for m in mentions if m.period in implying)
        return [span for n, span in enumerate(found) if n == 0 or span[0] >= found[n - 1][1]]

    def share(self, text: str, timestamp: str = "") -> float:
        """A text that names no date is taken to speak of the day of its timestamp."""
        mentions = dates_in(text, timestamp)
        periods = {mention.period for mention in (*mentions, *beginnings(text, timestamp))}
        shares = list(map(self._implied_by, periods))
        day = parse_timestamp(timestamp)
        if day and not mentions and self.period.shared_days(Period(day, day)):
            shares.append(NEAR if self.anchor else WHOLE)
        return max(shares, default=0.0)

    def stated(self, answer: str, timestamp: str = "") -> float:
        """A memory may be more exact than the reference. An answer may narrow only a year."""
        mentions = (*dates_in(answer), *beginnings(answer, timestamp))
        periods = {mention.period for mention in mentions}
        if stems(self.text) - {"year"} == {self.period.display} and any(
            each.has_year and self.period.shared_days(each) == each.days for each in periods
        ):
            return WHOLE
        return max(map(self._matched_by, periods), default=0.0)

    def _matched_by(self, period: Period) -> float:
        shared = self.period.shared_days(period)
        if shared * 2 > max(self.period.days, period.days):
            return WHOLE
        return NEAR if shared and period.days <= _MOST_VAGUE * self.period.days else 0.0

    def _implied_by(self, period: Period) -> float:
        inside = self.period.shared_days(period) * 2 > period.days
        return WHOLE if inside else self._matched_by(period)


Fact = WordedFact | DatedFact
