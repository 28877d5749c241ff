"""Text cut into pieces, each carrying what the page should point out about it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from annotations.core.facts.dates import relative_dates
from annotations.core.facts.fact import Fact

_TOKENS = re.compile(r"[\w'’]+\s*|[^\w\s]\s*|\s+")
_REWRITTEN_BELOW = 0.35
_LONGEST_DIFF = 1_500


class Change(StrEnum):
    NONE = ""
    ADDED = "ins"
    REMOVED = "del"


class Piece(NamedTuple):
    text: str
    change: Change = Change.NONE
    fact: int | None = None
    """The number of the fact that these words match, from 1."""
    resolves_to: str = ""
    """The date meant by the relative date that ends with this piece."""


Marked = list[Piece]


class Passage(NamedTuple):
    text: str
    timestamp: str = ""
    inherited: bool = False
    """The timestamp is an earlier write's: good enough to match on, too unsure to print."""


class Marker:
    """Marks the words of a case's facts and resolves relative dates, unless the aids are off."""

    def __init__(self, facts: Sequence[Fact], *, aids: bool) -> None:
        self._facts = facts
        self._aids = aids
        self._found: dict[Passage, list[tuple[int, int, int]]] = {}

    def mark(self, text: str, timestamp: str = "", inherited: bool = False) -> Marked:
        return list(self._pieces(Passage(text, timestamp, inherited), 0, len(text), Change.NONE))

    def diff(self, old: Passage, new: Passage) -> Marked:
        """The new text, with the words that it dropped from the old one struck out in place."""
        pieces: Marked = []
        for kept, old_range, new_range in _changes(old.text, new.text):
            if not kept:
                pieces += self._pieces(old, *old_range, Change.REMOVED)
            pieces += self._pieces(new, *new_range, Change.NONE if kept else Change.ADDED)
        return pieces

    def matches(self, passage: Passage) -> Counter[int]:
        """For each fact, how many different words of the passage match it."""
        words = {(n, passage.text[start:end].lower()) for start, end, n in self._spans(passage)}
        return Counter(number for number, _ in words)

    def _spans(self, passage: Passage) -> list[tuple[int, int, int]]:
        if passage not in self._found:
            self._found[passage] = [
                (start, end, number)
                for number, fact in enumerate(self._facts, 1)
                for start, end in fact.spans(passage.text, passage.timestamp)
            ]
        return self._found[passage]

    def _pieces(self, passage: Passage, start: int, end: int, change: Change) -> Iterator[Piece]:
        text, timestamp, inherited = passage
        spans = self._spans(passage)
        resolving = self._aids and timestamp and not inherited and change is not Change.REMOVED
        dates = {d.end: d.display for d in relative_dates(text, timestamp)} if resolving else {}
        cuts = {start, end, *dates, *(edge for span in spans for edge in span[:2])}
        for left, right in pairwise(sorted(cut for cut in cuts if start <= cut <= end)):
            fact = next((n for first, last, n in spans if first <= left < last), None)
            yield Piece(text[left:right], change, fact, dates.get(right, ""))


Range = tuple[int, int]


def _changes(old: str, new: str) -> list[tuple[bool, Range, Range]]:
    """Stretches of both texts, as character ranges, and whether each was kept."""
    old_words, old_at = _words(old)
    new_words, new_at = _words(new)
    rewritten = [(False, (0, len(old)), (0, len(new)))]
    matcher = SequenceMatcher(None, old_words, new_words, autojunk=len(new_words) > _LONGEST_DIFF)
    # Two unlike sentences share only small words, and a diff of those is confetti.
    if matcher.ratio() < _REWRITTEN_BELOW and len(old_words) > 3:
        return rewritten
    stretches: list[tuple[bool, Range, Range]] = []
    opcodes = matcher.get_opcodes()
    for position, (tag, i1, i2, j1, j2) in enumerate(opcodes):
        stray = 0 < position < len(opcodes) - 1 and old_at[i2] - old_at[i1] <= len("and ")
        kept = tag == "equal" and not stray
        old_start, new_start = old_at[i1], new_at[j1]
        if not kept and stretches and not stretches[-1][0]:
            _, (old_start, _), (new_start, _) = stretches.pop()
        stretches.append((kept, (old_start, old_at[i2]), (new_start, new_at[j2])))
    return stretches


def _words(text: str) -> tuple[list[str], list[int]]:
    tokens = list(_TOKENS.finditer(text))
    return [token.group().strip() for token in tokens], [*(t.start() for t in tokens), len(text)]
