"""Questions about one dialogue share one memory, so they say less than as many independent ones."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cache
from math import atan, cos, fsum, pi, sin, sqrt
from operator import itemgetter
from typing import NamedTuple

from annotations.core.same_question import SAMPLES
from annotations.core.statistics.estimates import Z95, sign_test

FEWEST_DIALOGUES = 5
"""With fewer, the spread between dialogues cannot be estimated."""
_AS_GOOD_AS_NORMAL = 1000


class Spread(NamedTuple):
    """What the differences between dialogues do to the mean of a value."""

    inflation: float = 1.0
    """The number of cases over the effective number, after Korn and Graubard."""
    p: float = 0.0
    """Of the t-test of whether the mean is zero."""


def spread_of(
    sizes: Mapping[str, int], groups: Iterable[tuple[float, Mapping[str, int]]]
) -> Spread:
    """From the cases of each dialogue, and from each value with how many of them have it."""
    cases, freedom = sum(sizes.values()), len(sizes) - 1
    few = len(sizes) - ("" in sizes) < FEWEST_DIALOGUES
    sampled = all(name.startswith(SAMPLES) for name in sizes)
    if len(sizes) == cases or (few and not sampled):
        return Spread()
    sums, squares = dict.fromkeys(sizes, 0.0), 0.0
    for value, dialogues in filter(itemgetter(0), groups):
        squares += value**2 * sum(dialogues.values())
        for name, count in dialogues.items():
            sums[name] += value * count
    mean = fsum(sums.values()) / cases
    independent = squares - cases * mean**2
    clustered = fsum((sums[name] - size * mean) ** 2 for name, size in sizes.items())
    if few or min(clustered, independent) <= 0:
        # Where the spread is unknown, the samples of one question say no more than one of them.
        p = sign_test(sum(s > 0 for s in sums.values()), sum(s < 0 for s in sums.values()))
        return Spread(cases / len(sizes), p) if sampled else Spread()
    clustered *= len(sizes) / freedom
    inflation = clustered / independent * (_student_95(freedom) / Z95) ** 2
    return Spread(max(inflation, 1), student_p(cases * mean / sqrt(clustered), freedom))


def dialogues_caveat(names: Iterable[str], which: str = "The intervals") -> str:
    if len(named := set(names) - {""}) >= FEWEST_DIALOGUES:
        return ""
    cause = f"there are fewer than {FEWEST_DIALOGUES}" if named else "no case names its dialogue"
    sampled = named and all(name.startswith(SAMPLES) for name in named)
    return (
        f"{which} hold for these {'questions' if sampled else 'dialogues'} only, because {cause}."
    )


def student_p(t: float, freedom: int) -> float:
    """Both tails of Student's distribution, by its finite series."""
    freedom = min(freedom, _AS_GOOD_AS_NORMAL)
    angle, odd = atan(abs(t) / sqrt(freedom)), freedom % 2
    series, term = 0.0, sin(angle) * cos(angle) ** odd
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    return max(1 - (2 / pi * (angle + series) if odd else series), 0)


@cache
def _student_95(freedom: int) -> float:
    millionths = range(3_000_000)
    return bisect_left(millionths, True, key=lambda t: student_p(t / 1e6, freedom) <= 0.05) / 1e6
