"""The search that people type, for the whole memory and the dialogue alike."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum

from annotations.core.facts.dates import relative_dates
from annotations.core.facts.words import STOP_WORDS, Term, all_terms, is_latin

_LONGEST_QUERY = 200
_SHORTEST_BEGINNING = 4
"""So many letters also find the words that begin with them. "Cat" is too short for "catering"."""
_PHRASE = re.compile(r'["“„]([^"“”]+)["“”]')
_SKIPPED = STOP_WORDS - {"may", "will"}


class Match(IntEnum):
    NONE = 0
    SOME = 1
    ALL = 2


class Query:
    """Whole words in any order and inflection. Words in quotes must stand together."""

    def __init__(self, text: str) -> None:
        self.text = text[:_LONGEST_QUERY]
        typed = {term.stem: self.text[term.start : term.end] for term in all_terms(self.text)}
        telling = {s: w for s, w in typed.items() if s not in _SKIPPED or w[1:].isupper()}
        self._words = {stem: word.casefold() for stem, word in (telling or typed).items()}
        self._phrases = list(map(_joined, _PHRASE.findall(self.text)))

    def scores(self, entries: Sequence[tuple[Iterable[str], str]]) -> list[tuple[Match, int]]:
        """For each entry's ids and text, how well it matches and how many of the words it has."""
        name = self.text.strip(' .,"').casefold()
        named = [bool(name) and name in map(str.casefold, ids) for ids, _ in entries]
        whole = (Match.ALL, len(self._words))
        # The digits of "D1:3" are not looked for, but "3" may be a count as well as an id.
        if any(named) and not (name.isdecimal() or name.isalpha()):
            return [whole if is_named else (Match.NONE, 0) for is_named in named]
        pairs = zip(named, entries, strict=True)
        return [whole if is_named else self._score(text) for is_named, (_, text) in pairs]

    def _score(self, text: str) -> tuple[Match, int]:
        if not self._words:
            return Match.ALL if self.text.strip().casefold() in text.casefold() else Match.NONE, 0
        count = len({stem for stem, _, _ in self._found(text)})
        if count == len(self._words) and all(each in _joined(text) for each in self._phrases):
            return Match.ALL, count
        return Match.SOME if count else Match.NONE, count

    def words(self, text: str, timestamp: str = "") -> set[str]:
        return {text[start:end] for start, end in self.spans(text, timestamp)}

    def spans(self, text: str, timestamp: str = "") -> list[tuple[int, int]]:
        found = [(term.start, term.end) for term in self._found(text)]
        dates = relative_dates(text, timestamp)
        return found + [(each.start, each.end) for each in dates if self._found(each.display)]

    def _found(self, text: str) -> list[Term]:
        found: list[Term] = []
        for stem, word in self._words.items():
            if not is_latin(word):
                # Some scripts put no spaces between words.
                places = re.finditer(re.escape(word), text, re.IGNORECASE)
                found += (Term(stem, *place.span()) for place in places)
                continue
            begins = len(word) >= _SHORTEST_BEGINNING and word.isalpha()
            found += (
                Term(stem, start, end)
                for own, start, end in all_terms(text)
                if own == stem or (begins and text[start:end].casefold().startswith(word))
            )
        return found


def with_dates(text: str, timestamp: str) -> str:
    """With what "last year" comes to, so that a search for the year finds it."""
    return "\n".join([text, *(each.display for each in relative_dates(text, timestamp))])


def _joined(text: str) -> str:
    return f" {' '.join(term.stem for term in all_terms(text))} "
