"""Values that follow from what a case is, and so come out the same in every installation."""

import json
from hashlib import blake2b

RANKS = 2**56


def case_id(*, study: str, trace_set: str, source_key: str, question: str) -> str:
    # The letter stops a spreadsheet from reading the id as a number.
    return "c" + _digest(study, trace_set, source_key, question.strip())[:10].hex()


def in_unaided_fifth(*, seed: int, public_id: str) -> bool:
    """The draw is independent of the shuffle and of the overlap."""
    return draw("aids", seed, public_id) * 5 < RANKS


def draw(*parts: str | int) -> int:
    """A number below `RANKS`, which is as good as random and always the same."""
    return int.from_bytes(_digest(*parts)[:7])


def _digest(*parts: str | int) -> bytes:
    return blake2b(json.dumps(parts).encode()).digest()
