"""Whether two things ask the same question.

Labels, verdicts, datasets, results, comparisons and the audit all decide it here. The words come
first, because each format numbers its questions in its own way, or not at all.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple, Protocol, TypeVar

SAMPLES = "samples of "


def wording(text: str) -> str:
    """Spacing and letter case do not make another question."""
    return " ".join(text.casefold().split())


def question_key(question: str) -> str:
    """The wording in a form that suits a database index. It is stored, so it cannot change."""
    return blake2b(wording(question).encode(), digest_size=16).hexdigest()


def samples_of(question: str) -> str:
    """It stands for the dialogue of a question that is asked repeatedly, and has none."""
    return f"{SAMPLES}{question_key(question)[:12]}"


def position_of(key: str) -> int | None:
    """The question's place in its conversation, where the key is MemEval's."""
    _, separator, suffix = key.rpartition("_")
    return int(suffix) if separator and suffix.isdecimal() else None


class Clues(NamedTuple):
    """What tells apart questions with the same wording, the surest first. None is unknown."""

    question_id: str | None = None
    key: str | None = None
    position: int | None = None
    category: str | None = None
    reference_wording: str | None = None

    @classmethod
    def of_key(cls, key: str, question_id: str | None = None) -> "Clues":
        return cls(question_id, key, position_of(key))


class HasClues(Protocol):
    @property
    def clues(self) -> Clues: ...


Asked = TypeVar("Asked", bound=HasClues)
Owner = TypeVar("Owner")


def closest(wanted: Clues, candidates: Sequence[Asked]) -> Sequence[Asked]:
    """Among those with one wording, the best fits. A clue that fits none of them is ignored."""
    for place, clue in enumerate(wanted):
        if clue is not None and len(candidates) > 1:
            candidates = [each for each in candidates if each.clues[place] == clue] or candidates
    return candidates


def number_questions(
    cases: Iterable[tuple[Owner, str, str, str, int]],
) -> defaultdict[Owner, dict[int, int]]:
    """Each set's cases, by a number that is the same for the same question in any set.

    It takes each case's set, question, reference answer, source key and id. The key only puts a
    repeated question in order.
    """
    repeats: defaultdict[tuple[Owner, str, str], list[tuple[int, str, int]]] = defaultdict(list)
    for owner, question, reference, key, case in cases:
        repeats[owner, wording(question), wording(reference)].append((len(key), key, case))
    numbers: dict[tuple[str, str, int], int] = {}
    sets: defaultdict[Owner, dict[int, int]] = defaultdict(dict)
    for (owner, question, reference), own in repeats.items():
        for turn, (_, _, case) in enumerate(sorted(own)):
            sets[owner][numbers.setdefault((question, reference, turn), len(numbers))] = case
    return sets
