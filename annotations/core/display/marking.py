"""What the page highlights in a trace, and what it folds away."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from itertools import accumulate, groupby, pairwise
from typing import Generic, NamedTuple, TypeVar

from rapidfuzz.distance import Indel, Postfix, Prefix

from annotations.core.facts.dates import relative_dates
from annotations.core.facts.fact import Fact, WordedFact
from annotations.core.facts.paths import FactPaths
from annotations.core.facts.query import Query
from annotations.core.facts.responses import final_answer
from annotations.core.facts.search import ENOUGH, is_english, share_in
from annotations.core.facts.words import LIGHT, LONGEST_SOUGHT, pairings, stems

_TOKENS = re.compile(r"[\w'’]+\s*|[^\w\s]\s*|\s+")
_REWRITTEN_BELOW = 0.35
_LONGEST_DIFF = 5_000
"""Comparing takes quadratic time, so a change to more words than this is shown as a rewrite."""
_LONGEST_SHOWN = 20_000
_LONGEST_UNCHANGED = 800
_CONTEXT = 150
_MATCHES_SHOWN = 50
_EVIDENCE_WORDS = 2
_ANSWER_CHARACTERS = 80

Range = tuple[int, int]
Entry = TypeVar("Entry")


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
    folded: bool = False
    """It is part of a long text, and stays out of sight and unmarked until somebody asks."""


Marked = list[Piece]


class DatedText(NamedTuple):
    text: str
    timestamp: str = ""
    inherited: bool = False
    """The timestamp is an earlier write's: good enough to match on, too unsure to print."""


class Marker:
    """Marks the words of a case's facts and resolves relative dates, unless the aids are off."""

    def __init__(self, facts: Sequence[Fact | Query], *, aids: bool) -> None:
        self.facts = facts
        self._aids = aids
        # A turn that was stored word for word stands in every column.
        self._marked = cache(lambda passage: list(self._abridged(passage, Change.NONE)))
        self.matches = cache(self._matches)

    def mark(self, text: str, timestamp: str = "", inherited: bool = False) -> Marked:
        return self._marked(DatedText(text, timestamp, inherited))

    def diff(self, old: DatedText, new: DatedText) -> Marked:
        """The new text, with the words that it dropped from the old one struck out in place."""
        pieces: Marked = []
        for kept, old_range, new_range in _changes(old.text, new.text):
            start, end = new_range
            if kept and end - start > _LONGEST_UNCHANGED:
                ends = [(start, start + _CONTEXT), (end - _CONTEXT, end)]
                pieces += self._folded_between(new, Change.NONE, ends)
                continue
            if not kept:
                pieces += self._abridged(old, Change.REMOVED, old_range)
            pieces += self._abridged(new, Change.NONE if kept else Change.ADDED, new_range)
        return pieces

    def _matches(self, passage: DatedText) -> Counter[int]:
        """For each fact, how many different words of the passage match it."""
        return Counter(
            number
            for number, fact in enumerate(self.facts, 1)
            for _ in set(map(str.lower, fact.words(passage.text, passage.timestamp)))
        )

    def _abridged(
        self, passage: DatedText, change: Change, part: Range | None = None
    ) -> Iterator[Piece]:
        """Of a very long text, only its ends and the first match of each word are in sight."""
        start, end = part or (0, len(passage.text))
        if end - start <= _LONGEST_SHOWN:
            return self._pieces(passage, start, end, change)
        text, edge = passage.text[start:end], _LONGEST_SHOWN // 10
        words = {word for fact in self.facts for word in fact.words(text, passage.timestamp)}
        shown = [(start, start + edge), (end - edge, end)]
        for word in sorted(words)[:_MATCHES_SHOWN]:
            if found := re.search(rf"\b{re.escape(word)}\b", text):
                left, right = start + found.start() - _CONTEXT, start + found.end() + _CONTEXT
                shown.append((max(start, left), min(end, right)))
        return self._folded_between(passage, change, sorted(shown))

    def _folded_between(
        self, passage: DatedText, change: Change, shown: list[Range]
    ) -> Iterator[Piece]:
        text, reached = passage.text, shown[0][0]
        last = max(end for _, end in shown)
        for start, end in shown:
            if start > reached + _CONTEXT:
                start = _word_start(text, start)
                yield Piece(text[reached:start], change, folded=True)
                reached = start
            end = end if end == last else _word_start(text, end)
            if end > reached:
                yield from self._pieces(passage, reached, end, change)
                reached = end

    def _pieces(self, passage: DatedText, start: int, end: int, change: Change) -> Iterator[Piece]:
        # A date may run across the edge of a change, so some of what surrounds it is read too.
        offset = _word_start(passage.text, max(0, start - _CONTEXT))
        text, timestamp = passage.text[offset : end + _CONTEXT], passage.timestamp
        start, end = start - offset, end - offset
        facts: list[int | None] = [None] * len(text)
        cuts = {start, end}
        for number, fact in reversed(list(enumerate(self.facts, 1))):
            for first, last in fact.spans(text, timestamp):
                facts[first:last] = [number] * (last - first)
                cuts |= {first, last}
        resolving = self._aids and not passage.inherited and change is not Change.REMOVED
        dates = {d.end: d.display for d in relative_dates(text, timestamp)} if resolving else {}
        for left, right in pairwise(sorted(cut for cut in {*cuts, *dates} if start <= cut <= end)):
            yield Piece(text[left:right], change, facts[left], dates.get(right, ""))


def _word_start(text: str, at: int) -> int:
    """The place, moved back to the start of its word unless that is far."""
    near = max(0, at - 40)
    space = max(text.rfind(" ", near, at), text.rfind("\n", near, at))
    return space + 1 if space >= 0 or not near else at


def _changes(old: str, new: str) -> list[tuple[bool, Range, Range]]:
    """Stretches of both texts, as character ranges, and whether each was kept."""
    # A file changes in one place at a time, so most of its two ends need no comparing.
    head = _word_start(new, max(0, Prefix.similarity(old, new) - _CONTEXT))
    tail = max(0, Postfix.similarity(old[head:], new[head:]) - _CONTEXT)
    old_words, old_at = _words(old, head, len(old) - tail)
    new_words, new_at = _words(new, head, len(new) - tail)
    opcodes = [("replace", 0, len(old_words), 0, len(new_words))]
    # Two unlike sentences share only small words, and a diff of those is confetti.
    if max(len(old_words), len(new_words)) <= _LONGEST_DIFF and (
        len(old_words) <= 3
        or head + tail
        or Indel.normalized_similarity(old_words, new_words) >= _REWRITTEN_BELOW
    ):
        opcodes = Indel.opcodes(old_words, new_words).as_list()
    found = [(True, (0, head), (0, head))] if head else []
    for position, (tag, i1, i2, j1, j2) in enumerate(opcodes):
        stray = 0 < position < len(opcodes) - 1 and old_at[i2] - old_at[i1] <= len("and ")
        kept = tag == "equal" and not stray
        found.append((kept, (old_at[i1], old_at[i2]), (new_at[j1], new_at[j2])))
    if tail:
        found.append((True, (len(old) - tail, len(old)), (len(new) - tail, len(new))))
    stretches: list[tuple[bool, Range, Range]] = []
    for kept, (old_start, old_end), (new_start, new_end) in found:
        if stretches and stretches[-1][0] == kept:
            _, (old_start, _), (new_start, _) = stretches.pop()
        stretches.append((kept, (old_start, old_end), (new_start, new_end)))
    return stretches


def _words(text: str, start: int, end: int) -> tuple[list[str], list[int]]:
    tokens = _TOKENS.findall(text, start, end)
    return list(map(str.strip, tokens)), list(accumulate(map(len, tokens), initial=start))


@dataclass(frozen=True)
class Group(Generic[Entry]):
    """Entries that are shown, or folded behind a count and the reason."""

    entries: list[Entry]
    folded_as: str = ""


def fold_runs(entries: Iterable[Entry], reason: Callable[[Entry], str]) -> list[Group[Entry]]:
    """Fold neighbours together, which keeps the order."""
    return [Group(list(run), why) for why, run in groupby(entries, reason)]


class Topic:
    """The stems of the question, its answer and the response, names aside."""

    def __init__(self, paths: FactPaths) -> None:
        self.stems = self.evidence = frozenset[str]()
        record, question, reference = paths.record, paths.search.question, paths.reference
        if not is_english(record):
            return
        worded = [f.stems for f in reference.shown if isinstance(f, WordedFact)]
        lures = stems(f"{record.trap_answer}\n{record.biased_answer}"[:LONGEST_SOUGHT])
        # What the response drew on explains a wrong answer, however far it is from the question.
        lures |= stems(final_answer(record.response)[:_ANSWER_CHARACTERS])
        self.stems = question.about.union(*worded, lures - LIGHT) - question.speakers
        turns = paths.search.said or ()
        if not any(share_in(fact, turn) >= ENOUGH for fact in reference.facts for turn in turns):
            # Evidence that does not word the answer may bear on it anywhere.
            evidence = frozenset().union(*(stems(turn.text) for turn in turns))
            self.evidence = evidence - question.speakers - LIGHT

    def touches(self, text: str) -> bool:
        """Whether a text plausibly bears on the question or its answer."""
        found = stems(text)
        if not self.stems or any(pairings(self.stems, found)):
            return True
        return len(self.evidence & found) >= _EVIDENCE_WORDS
