"""One fact of a reference answer, and how much of it a text holds."""

from dataclasses import dataclass
from datetime import date

from annotations.core.facts.dates import beginnings, dates_in, parse_timestamp
from annotations.core.facts.periods import Period
from annotations.core.facts.words import stems, terms
from annotations.core.facts.written_dates import Mention

WHOLE = 1.0
HALF = 0.5


@dataclass(frozen=True, slots=True)
class WordedFact:
    text: str
    """As the reference answer words it."""
    stems: frozenset[str]

    def spans(self, text: str, timestamp: str = "") -> list[tuple[int, int]]:
        """The character ranges of a text that match this fact, in order and apart."""
        if self.stems.isdisjoint(stems(text)):
            return []
        return [(term.start, term.end) for term in terms(text) if term.stem in self.stems]

    def share(self, text: str, timestamp: str = "") -> float:
        """How much of this fact a text holds, from 0 to 1."""
        return len(self.stems & stems(text)) / len(self.stems)


@dataclass(frozen=True, slots=True)
class DatedFact:
    text: str
    period: Period
    anchor: date | None = None
    """The day that the reference counts from, as in "the week before 9 June"."""

    def spans(self, text: str, timestamp: str = "") -> list[tuple[int, int]]:
        found = sorted((m.start, m.end) for m in self._mentions(text, timestamp) if self.fit(m))
        return [span for n, span in enumerate(found) if n == 0 or span[0] >= found[n - 1][1]]

    def share(self, text: str, timestamp: str = "") -> float:
        """A text that names no date is taken to speak of the day of its timestamp."""
        best = max((self.fit(mention) for mention in self._mentions(text, timestamp)), default=0.0)
        day = parse_timestamp(timestamp)
        if day and self.period.shared_days(Period.day(day)) and not dates_in(text, timestamp):
            return max(best, HALF if self.anchor else WHOLE)
        return best

    def fit(self, mention: Mention) -> float:
        """Whole for the same period; half for one that overlaps it and is vaguer or narrower."""
        shared = self.period.shared_days(mention.period)
        if shared * 2 > max(self.period.days, mention.period.days):
            return WHOLE
        return HALF if shared and mention.period.days <= 31 * self.period.days else 0.0

    @staticmethod
    def _mentions(text: str, timestamp: str) -> tuple[Mention, ...]:
        return (*dates_in(text, timestamp), *beginnings(text, timestamp))


Fact = WordedFact | DatedFact
