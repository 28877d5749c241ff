"""One fact of a reference answer, and how much of it a text holds."""

from dataclasses import dataclass
from datetime import date

from annotations.core.facts.dates import beginnings, dates_in, parse_timestamp
from annotations.core.facts.periods import Period
from annotations.core.facts.words import is_number, name_pairs, pairings, stems, terms

WHOLE = 1.0
NEAR = 0.4
"""The share of a date that overlaps the right one, and is too vague or too narrow."""

_MOST_VAGUE = 31
"""A period this many times longer than another says nothing about it."""


@dataclass(frozen=True, slots=True)
class WordedFact:
    text: str
    """As the reference answer words it."""
    stems: frozenset[str]

    def spans(self, text: str, timestamp: str = "") -> list[tuple[int, int]]:
        """The character ranges of a text that match this fact, in order and apart."""
        if not (found := {stem for _, stem in pairings(self.stems, stems(text))}):
            return []
        return [(term.start, term.end) for term in terms(text) if term.stem in found]

    def share(self, text: str, timestamp: str = "") -> float:
        """How much of this fact can be read from a text, from 0 to 1."""
        held = self.held_by(text)
        share = len(held) / len(self.stems) if held else 0.0
        # "Four months" is hardly present in "three months", nor "Lake Como" in "Lake Garda".
        if 0 < share < 1 and (any(map(is_number, self.stems - held)) or self._renamed(text, held)):
            return share / 2
        return share

    def stated(self, answer: str, timestamp: str = "") -> float:
        """How much of this fact an answer gives."""
        return self.share(answer)

    def held_by(self, text: str) -> frozenset[str]:
        return frozenset(stem for stem, _ in pairings(self.stems, stems(text)))

    def _renamed(self, text: str, held: frozenset[str]) -> bool:
        """Whether the text has half of a name in this fact, joined to another half."""
        return any(
            (first in held and second in self.stems - held and first == other_first)
            or (second in held and first in self.stems - held and second == other_second)
            for first, second in name_pairs(self.text)
            for other_first, other_second in name_pairs(text)
        )


@dataclass(frozen=True, slots=True)
class DatedFact:
    text: str
    period: Period
    anchor: date | None = None
    """The day that the reference counts from, as in "the week before 9 June"."""

    def spans(self, text: str, timestamp: str = "") -> list[tuple[int, int]]:
        mentions = (*dates_in(text, timestamp), *beginnings(text, timestamp))
        found = sorted((m.start, m.end) for m in mentions if self._implied_by(m.period))
        return [span for n, span in enumerate(found) if n == 0 or span[0] >= found[n - 1][1]]

    def share(self, text: str, timestamp: str = "") -> float:
        """A text that names no date is taken to speak of the day of its timestamp."""
        mentions = dates_in(text, timestamp)
        shares = [self._implied_by(m.period) for m in (*mentions, *beginnings(text, timestamp))]
        day = parse_timestamp(timestamp)
        if day and not mentions and self.period.shared_days(Period.day(day)):
            shares.append(NEAR if self.anchor else WHOLE)
        return max(shares, default=0.0)

    def stated(self, answer: str, timestamp: str = "") -> float:
        """A memory may be more exact than the reference. An answer may not narrow it."""
        mentions = (*dates_in(answer), *beginnings(answer, timestamp))
        return max((self._matched_by(mention.period) for mention in mentions), default=0.0)

    def _matched_by(self, period: Period) -> float:
        shared = self.period.shared_days(period)
        if shared * 2 > max(self.period.days, period.days):
            return WHOLE
        return NEAR if shared and period.days <= _MOST_VAGUE * self.period.days else 0.0

    def _implied_by(self, period: Period) -> float:
        inside = self.period.shared_days(period) * 2 > period.days
        return WHOLE if inside else self._matched_by(period)


Fact = WordedFact | DatedFact
