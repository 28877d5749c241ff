"""Cohen's κ, and what all chance-corrected coefficients share."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import TypeVar

from annotations.core.statistics.estimates import Z95, Estimate, Undefined, wilson_bounds

Category = TypeVar("Category", bound=Hashable)

FEW_CASES = 20
TOO_FEW = Undefined("fewer than two cases to compare")
NO_VARIETY = Undefined("every label is the same, so chance alone explains the agreement")


@dataclass(frozen=True)
class Kappa(Estimate):
    standard_error: float


def cross_table(pairs: Mapping[tuple[Category, Category], int]) -> list[list[int]]:
    """The square table of counted pairs, over the categories that occur."""
    categories = dict.fromkeys(category for pair in pairs for category in pair)
    return [[pairs.get((row, column), 0) for column in categories] for row in categories]


def cohen_kappa(table: Sequence[Sequence[int]]) -> Kappa | Undefined:
    """κ from a square table of counts, with the large-sample standard error."""
    n = sum(map(sum, table))
    if n < 2:
        return TOO_FEW
    span = range(len(table))
    if any(table[i][i] == n for i in span):
        return NO_VARIETY
    rows = [sum(row) / n for row in table]
    columns = [sum(column) / n for column in zip(*table, strict=True)]
    observed = sum(table[i][i] for i in span) / n
    chance = sum(rows[i] * columns[i] for i in span)
    kappa = (observed - chance) / (1 - chance)
    spread = sum(
        table[i][j] / n * ((i == j) - (columns[i] + rows[j]) * (1 - kappa)) ** 2
        for i in span
        for j in span
    )
    error = sqrt(max(spread - (kappa - chance * (1 - kappa)) ** 2, 0) / n) / (1 - chance)
    bounds = (kappa - Z95 * error, kappa + Z95 * error)
    return Kappa(kappa, *guarded(bounds, observed=observed, chance=chance, n=n), n, error)


def guarded(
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
