"""What a question asks about, and in what manner."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from annotations.core.facts.dates import dates_in
from annotations.core.facts.pairing import pairings
from annotations.core.facts.words import LIGHT, LONGEST_SOUGHT, stems, terms
from annotations.core.records import CaseRecord

_QUANTITY = re.compile(r"\bhow (?:many|much|long|old|often)\b", re.IGNORECASE)
_INFERENCE = re.compile(r"\b(?:would|might|could|likely|probably|potentially)\b", re.IGNORECASE)
_PAST = re.compile(r"\b(?:when|was|were|did|had|has|have|used to|before|ago)\b", re.IGNORECASE)
_MEASURES = stems("long time day week month year date")
_SHORTEST_NICKNAME = 3


@dataclass(frozen=True)
class Question:
    text: str
    about: frozenset[str]
    """Its telling stems: no names, no dates."""
    speakers: frozenset[str]
    """The stems of every speaker's name."""
    subjects: frozenset[str]
    """Those of the speakers that it names."""

    @cached_property
    def asks_quantity(self) -> bool:
        return bool(_QUANTITY.search(self.text))

    @cached_property
    def asks_inference(self) -> bool:
        return bool(_INFERENCE.search(self.text))

    @cached_property
    def asks_about_the_past(self) -> bool:
        return bool(_PAST.search(self.text) or dates_in(self.text))

    def overlap(self, text: str) -> float:
        """The share of what the question is about that a text mentions."""
        if not self.about:
            return 1.0
        return len({stem for stem, _ in pairings(self.about, stems(text))}) / len(self.about)

    def is_about_another(self, text: str) -> bool:
        """Whether a text names a speaker, and none of those asked about."""
        named = self.speakers & stems(text)
        return bool(named and self.subjects) and named.isdisjoint(self.subjects)


def read_question(record: CaseRecord) -> Question:
    # A long question gives its background first, and asks last.
    text = record.question[-LONGEST_SOUGHT:]
    # A store is often named after its speaker; one such as "long_term" is not.
    names = {store for store in record.trace.stores if store.istitle()}
    names.update(turn.speaker for turn in record.trace.evidence or ())
    return _read(text, frozenset().union(*map(stems, names)))


@lru_cache(maxsize=16)
def _read(text: str, speakers: frozenset[str]) -> Question:
    dated = {n for mention in dates_in(text) for n in range(mention.start, mention.end)}
    by_nickname: dict[str, list[str]] = {}
    for name in speakers:
        for length in range(_SHORTEST_NICKNAME, len(name) + 1):
            by_nickname.setdefault(name[:length], []).append(name)
    about, subjects = set(), set[str]()
    for stem, start, _ in terms(text):
        named = (text[start].isupper() and by_nickname.get(stem)) or speakers & {stem}
        subjects.update(named)
        if not named and start not in dated:
            about.add(stem)
    return Question(
        text, frozenset(about - LIGHT - _MEASURES or about), speakers, frozenset(subjects)
    )
