"""What the page folds away, and how."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Generic, TypeVar

from annotations.core.facts.fact import WordedFact
from annotations.core.facts.paths import FactPaths
from annotations.core.facts.responses import final_answer
from annotations.core.facts.search import ENOUGH, is_english, share_in
from annotations.core.facts.words import LIGHT, LONGEST_SOUGHT, pairings, stems

Entry = TypeVar("Entry")

_EVIDENCE_WORDS = 2
_ANSWER_CHARACTERS = 80


@dataclass(frozen=True)
class Group(Generic[Entry]):
    """Entries that are shown, or folded behind a count and the reason."""

    entries: list[Entry]
    folded_as: str = ""


def fold_runs(entries: Iterable[Entry], reason: Callable[[Entry], str]) -> list[Group[Entry]]:
    """Fold neighbours together, which keeps the order."""
    return [Group(list(run), why) for why, run in groupby(entries, reason)]


def fold_to_end(entries: Iterable[Entry], reason: Callable[[Entry], str]) -> list[Group[Entry]]:
    groups: dict[str, list[Entry]] = {"": []}
    for entry in entries:
        groups.setdefault(reason(entry), []).append(entry)
    return [Group(members, why) for why, members in groups.items() if members]


@dataclass(frozen=True, slots=True)
class Topic:
    stems: frozenset[str]
    """Those of the question, its answer and the response, names aside."""
    evidence: frozenset[str] = frozenset()
    """Those of the evidence, where it does not word the answer and so may bear on it anywhere."""

    def touches(self, text: str) -> bool:
        """Whether a text plausibly bears on the question or its answer."""
        found = stems(text)
        if not self.stems or any(pairings(self.stems, found)):
            return True
        return len(self.evidence & found) >= _EVIDENCE_WORDS


def topic_of(paths: FactPaths) -> Topic:
    record, question, reference = paths.record, paths.search.question, paths.reference
    if not is_english(record):
        return Topic(frozenset())
    worded = [f.stems for f in (*reference.facts, *reference.reasons) if isinstance(f, WordedFact)]
    lures = stems(f"{record.trap_answer}\n{record.biased_answer}"[:LONGEST_SOUGHT])
    # What the response drew on explains a wrong answer, however far it is from the question.
    lures |= stems(final_answer(record.response)[:_ANSWER_CHARACTERS])
    own = question.about.union(*worded, lures - LIGHT) - question.speakers
    turns = paths.search.said or ()
    if any(share_in(fact, turn) >= ENOUGH for fact in reference.facts for turn in turns):
        return Topic(own)
    evidence = frozenset().union(*(stems(turn.text) for turn in turns))
    return Topic(own, evidence - question.speakers - LIGHT)
