"""Two yes-or-no measurements of the same cases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import exp, lgamma, log, sqrt

from annotations.core.statistics.estimates import Z95, Estimate, Statistic, Undefined, wilson_bounds
from annotations.core.trace import Documented
from diagnostics.core.report.statistics.shares import Figure, Share

SIGNIFICANCE = 0.05
_Z80 = 0.8416
_FEWEST_SIGNIFICANT = 6
"""With fewer changed cases, no split is significant."""


class Paired(Documented):
    first: Share
    second: Share
    only_first: int
    only_second: int
    difference: Figure
    """The second rate less the first."""
    p: float | None
    """Of McNemar's exact test, two-sided."""
    adjusted_p: float | None = None
    """Holm's, over the same comparison of other sets or runs."""


def compare_paired(pairs: Mapping[tuple[bool, bool], int]) -> Paired:
    counts = Counter(pairs)
    total, both = counts.total(), counts[True, True]
    only_first, only_second = counts[True, False], counts[False, True]
    return Paired(
        first=Share.of(both + only_first, total),
        second=Share.of(both + only_second, total),
        only_first=only_first,
        only_second=only_second,
        difference=_difference(only_first, only_second, total),
        p=sign_test(only_first, only_second) if total else None,
    )


def paired_ratio(pairs: Mapping[tuple[bool, bool], int]) -> Statistic:
    """The second rate over the first, with Bonett and Price's hybrid Wilson interval."""
    counts = Counter(pairs)
    both, differing = counts[True, True], counts[True, False] + counts[False, True]
    first, second = both + counts[True, False], both + counts[False, True]
    if not first:
        return Undefined("the baseline is zero" if counts.total() else "no cases in common")
    either = both + differing
    paired = sqrt((differing + 2) / ((first + 1) * (second + 1)))
    apart = sum(sqrt((1 - (count + 1) / (either + 2)) / (count + 1)) for count in (first, second))
    # Scaling z by a factor is the same as dividing the sample's size by its square.
    size = either * (apart / paired) ** 2
    (first_low, first_high), (low, high) = (
        wilson_bounds(n / either, size) for n in (first, second)
    )
    return Estimate(second / first, low / first_high, high / first_low, counts.total())


def sign_test(heads: int, tails: int) -> float:
    """The chance that a fair coin splits at least this unevenly."""
    tosses, fewer = heads + tails, min(heads, tails)
    ways = lgamma(tosses + 1) - lgamma(fewer + 1) - lgamma(tosses - fewer + 1)
    tail = term = exp(ways - tosses * log(2))
    for count in range(fewer, 0, -1):
        term *= count / (tosses - count + 1)
        tail += term
    return min(2 * tail, 1.0)


def holm(family: Sequence[Paired]) -> list[Paired]:
    """Adjust for making several tests."""
    ranked = sorted((each.p, place) for place, each in enumerate(family) if each.p is not None)
    adjusted, highest = list(family), 0.0
    for rank, (p, place) in enumerate(ranked):
        highest = max(highest, min(p * (len(ranked) - rank), 1.0))
        adjusted[place] = family[place].model_copy(update={"adjusted_p": highest})
    return adjusted


def _difference(only_first: int, only_second: int, total: int) -> Statistic:
    """Bonett and Price's interval, which does not shrink to a point when no case differs."""
    if not total:
        return Undefined("no cases in common")
    lost, gained = (only_first + 1) / (total + 2), (only_second + 1) / (total + 2)
    centre = gained - lost
    reach = Z95 * sqrt((gained + lost - centre**2) / (total + 2))
    value = (only_second - only_first) / total
    return Estimate(value, max(centre - reach, -1.0), min(centre + reach, 1.0), total)


def regressed(change: Paired) -> bool:
    return change.only_first > change.only_second and (change.p or 0) < SIGNIFICANCE


def detectable(change: Paired) -> float | None:
    """The smallest difference that the test finds four times in five, at this rate of change."""
    total, changed = change.first.total, change.only_first + change.only_second
    if total < _FEWEST_SIGNIFICANT:
        return None
    return max((Z95 + _Z80) * sqrt(changed), _FEWEST_SIGNIFICANT) / total
