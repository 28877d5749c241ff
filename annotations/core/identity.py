"""Values that follow from what a case is, and so come out the same in every installation."""

import json
from hashlib import blake2b

from annotations.core.same_question import wording

RANKS = 2**56
_TOGETHER = 2**16


def case_id(*, study: str, trace_set: str, source_key: str, question: str) -> str:
    # The letter stops a spreadsheet from reading the id as a number.
    return "c" + _digest(study, trace_set, source_key, question.strip())[:10].hex()


def shuffle_rank(*, seed: int, public_id: str, question: str | None = None) -> int:
    """With the `question`, its cases in all sets come together."""
    if question is None:
        return _draw("rank", seed, public_id)
    place = _draw("question", seed, wording(question))
    return place - place % _TOGETHER + _draw("rank", seed, public_id) % _TOGETHER


def required_labels(*, seed: int, public_id: str, labels_per_case: int, overlap: int) -> int:
    """`labels_per_case` for a random `overlap` per cent of cases, and one for the rest.

    The draw is independent of the shuffle, and raising the share only ever adds cases.
    """
    if overlap == 100 or _draw("overlap", seed, public_id) * 100 < overlap * RANKS:
        return labels_per_case
    return 1


def in_unaided_fifth(*, seed: int, public_id: str) -> bool:
    """The draw is independent of the shuffle and of the overlap."""
    return _draw("aids", seed, public_id) * 5 < RANKS


def _draw(*parts: str | int) -> int:
    return int.from_bytes(_digest(*parts)[:7])


def _digest(*parts: str | int) -> bytes:
    return blake2b(json.dumps(parts).encode()).digest()
