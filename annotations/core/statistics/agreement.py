"""Agreement between two raters, and among any number, which may differ from case to case."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import product
from math import sqrt
from typing import TypeVar

from annotations.core.statistics.estimates import (
    Z95,
    Estimate,
    Statistic,
    Undefined,
    wilson,
    wilson_bounds,
)

Category = TypeVar("Category", bound=Hashable)

FEW_CASES = 20
TOO_FEW = Undefined("fewer than two cases to compare")
NO_VARIETY = Undefined("every label is the same, so chance alone explains the agreement")
RESAMPLES = 2000
RESAMPLES_AT_ONCE = 100
SEED = 0


def cohen_kappa(pairs: Mapping[tuple[Category, Category], int]) -> Statistic:
    """κ from counted pairs of ratings. Its interval rests on the large-sample standard error."""
    n, kinds = sum(pairs.values()), dict.fromkeys(kind for pair in pairs for kind in pair)
    table = {pair: pairs.get(pair, 0) for pair in product(kinds, kinds)}
    if n < 2:
        return TOO_FEW
    if any(table[i, i] == n for i in kinds):
        return NO_VARIETY
    rows = {i: sum(table[i, j] for j in kinds) / n for i in kinds}
    columns = {j: sum(table[i, j] for i in kinds) / n for j in kinds}
    observed = sum(table[i, i] for i in kinds) / n
    chance = sum(rows[i] * columns[i] for i in kinds)
    kappa = (observed - chance) / (1 - chance)
    spread = sum(
        cases / n * ((i == j) - (columns[i] + rows[j]) * (1 - kappa)) ** 2
        for (i, j), cases in table.items()
    )
    error = sqrt(max(spread - (kappa - chance * (1 - kappa)) ** 2, 0) / n) / (1 - chance)
    bounds = (kappa - Z95 * error, kappa + Z95 * error)
    return Estimate(kappa, *widened(bounds, observed=observed, chance=chance, n=n), n)


def widened(
    bounds: tuple[float, float], *, observed: float, chance: float, n: int
) -> tuple[float, float]:
    """Widen a coefficient's interval where large-sample methods are too sure of themselves.

    With few agreements or few disagreements they shrink, at worst to a point. The interval then
    also spans what the Wilson interval of the observed agreement implies.
    """
    low, high = bounds
    if min(observed, 1 - observed) * n < FEW_CASES or high - low < 1e-6:
        least, most = ((each - chance) / (1 - chance) for each in wilson_bounds(observed, n))
        low, high = min(low, least), max(high, most)
    return max(low, -1.0), min(high, 1.0)


@dataclass(frozen=True)
class Agreement:
    raw: Statistic
    fleiss: Statistic
    alpha: Statistic


def measure_agreement(ratings: Mapping[tuple[str, ...], int]) -> Agreement:
    """From each pattern of ratings and how many cases have it. Lone ratings are left out."""
    patterns: Counter[tuple[str, ...]] = Counter()
    for pattern, cases in ratings.items():
        if len(pattern) > 1 and cases:
            patterns[tuple(sorted(pattern))] += cases
    n = patterns.total()
    if not n:
        none = Undefined("no case has two labels to compare")
        return Agreement(none, none, none)
    raw = wilson(sum(_agreeing(pattern) * cases for pattern, cases in patterns.items()), n)
    if n < 2:
        return Agreement(raw, TOO_FEW, TOO_FEW)
    if len(set().union(*patterns)) < 2:
        return Agreement(raw, NO_VARIETY, NO_VARIETY)
    fleiss, alpha = _coefficient(patterns, by_rating=False), _coefficient(patterns, by_rating=True)
    return Agreement(raw, fleiss, alpha)


def _agreeing(pattern: tuple[str, ...]) -> float:
    """The share of a case's pairs of raters that agree."""
    same = sum(count * (count - 1) for count in Counter(pattern).values())
    return same / (len(pattern) * (len(pattern) - 1))


def _coefficient(patterns: Counter[tuple[str, ...]], *, by_rating: bool) -> Estimate:
    """Fleiss' κ, which weighs cases alike, or Krippendorff's α, which weighs ratings alike.

    Resampling cases is one multinomial draw over their distinct patterns, however many they are.
    """
    import numpy as np

    n, order = patterns.total(), sorted(patterns)
    categories = sorted(set().union(*order))
    shares = np.array([[each.count(kind) / len(each) for kind in categories] for each in order])
    agreeing = np.array([_agreeing(each) for each in order])
    weights = np.array([len(each) if by_rating else 1 for each in order])
    counts = np.array([patterns[each] for each in order])

    def observed_and_chance(samples: np.ndarray) -> np.ndarray:
        mass = samples * weights
        total = mass.sum(axis=1)
        chance = (((mass @ shares) / total[:, None]) ** 2).sum(axis=1)
        if by_rating:
            chance = (total * chance - 1) / (total - 1)
        return np.stack([mass @ agreeing / total, chance])

    observed, chance = map(float, observed_and_chance(counts[None])[:, 0])
    value = (observed - chance) / (1 - chance)
    random = np.random.default_rng(SEED)
    seen, expected = np.hstack(
        [
            observed_and_chance(random.multinomial(n, counts / n, RESAMPLES_AT_ONCE))
            for _ in range(RESAMPLES // RESAMPLES_AT_ONCE)
        ]
    )
    varied = expected < 1 - 1e-12
    low, high = np.quantile((seen - expected)[varied] / (1 - expected[varied]), [0.025, 0.975])
    bounds = (min(float(low), value), max(float(high), value))
    return Estimate(value, *widened(bounds, observed=observed, chance=chance, n=n), n)
