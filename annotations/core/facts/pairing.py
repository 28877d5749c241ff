"""Which stems of a text stand for those that are looked for."""

from collections import defaultdict
from functools import lru_cache

from annotations.core.facts.words import is_number

_DERIVING = frozenset({"e", "i", "er", "or", "ist", "ian", "ic", "al", "ship", "hood", "ment"})
_SHORTEST_DERIVED = 5
_SHORTEST_MISSPELT = 7


@lru_cache(maxsize=256)
def pairings(wanted: frozenset[str], found: frozenset[str]) -> tuple[tuple[str, str], ...]:
    """Each wanted stem with the found stem that stands for it.

    Beside equal stems, that is a longer derivation ("counsel", "counselor"), a long word with
    one slip, and a compound that one side writes apart ("ice cream", "icecream").
    """
    pairs = [(stem, stem) for stem in wanted & found]
    openings, by_variant = _index(wanted)
    for other in found:
        if other[:2] in openings or other[0] in openings:
            near = {*by_variant.get(other, ()), *wanted.intersection(_shortenings(other))}
            for stem in near - found:
                if other.startswith(stem[:2]) and not is_number(stem):
                    pairs += _near_pairings(stem, other, wanted, found)
    return tuple(pairs)


@lru_cache(maxsize=128)
def _index(wanted: frozenset[str]) -> tuple[set[str], dict[str, list[str]]]:
    """How the stems open, and the stems by their variants, so that no two lists are compared."""
    words = [stem for stem in wanted if not is_number(stem)]
    by_variant = defaultdict(list)
    for stem in words:
        swaps = (stem[:n] + stem[n : n + 2][::-1] + stem[n + 2 :] for n in range(len(stem) - 1))
        for variant in {*_shortenings(stem), *swaps}:
            by_variant[variant].append(stem)
    return {stem[:2] for stem in words}, by_variant


def _shortenings(stem: str) -> list[str]:
    """Each beginning of the stem and, if it is long, the stem without each of its letters."""
    beginnings = [stem[:n] for n in range(1, len(stem))]
    if len(stem) < _SHORTEST_MISSPELT:
        return beginnings
    return beginnings + [stem[:n] + stem[n + 1 :] for n in range(len(stem))]


def _near_pairings(
    stem: str, other: str, wanted: frozenset[str], found: frozenset[str]
) -> list[tuple[str, str]]:
    short, long = sorted((stem, other), key=len)
    if not long.startswith(short):
        # One letter added, or two swapped. A changed letter too often makes another word.
        return [(stem, other)] if len(long) >= _SHORTEST_MISSPELT else []
    rest = long[len(short) :]
    if len(short) >= _SHORTEST_DERIVED and rest in _DERIVING:
        return [(stem, other)]
    # Standing alone, a short second half keeps the final e that the compound's stem has lost.
    halves = {rest, f"{rest}e"} & (found if long is stem else wanted)
    pairs = [(stem, half) if long is stem else (half, other) for half in halves]
    return [(stem, other), *pairs] if pairs else []
