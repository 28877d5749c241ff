from dataclasses import dataclass
from math import ceil, exp, floor, lgamma, log, sqrt
from typing import ClassVar

Z95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval, from `n` cases."""

    value: float
    low: float
    high: float
    n: int
    defined: ClassVar[bool] = True

    def as_percent(self) -> str:
        return "{:.1%} ({:.1%} to {:.1%})".format(*self._thousandths())

    def as_number(self) -> str:
        return "{:z.3f} ({:z.3f} to {:z.3f})".format(*self._thousandths())

    def _thousandths(self) -> tuple[float, float, float]:
        """Bounds that would round to one point, and so read as certainty, round outwards."""
        if round(self.low, 3) != round(self.high, 3):
            return self.value, self.low, self.high
        return self.value, floor(self.low * 1000) / 1000, ceil(self.high * 1000) / 1000


@dataclass(frozen=True)
class Undefined:
    reason: str
    defined: ClassVar[bool] = False

    def as_percent(self) -> str:
        return f"undefined ({self.reason})"

    as_number = as_percent


Statistic = Estimate | Undefined


def wilson(successes: float, total: int, *, if_empty: str = "no cases") -> Statistic:
    """A share with its Wilson score interval."""
    if not total:
        return Undefined(if_empty)
    return Estimate(successes / total, *wilson_bounds(successes / total, total), total)


def wilson_bounds(share: float, size: float) -> tuple[float, float]:
    """`size` may be an effective sample size."""
    pull = Z95**2 / size
    centre = (share + pull / 2) / (1 + pull)
    reach = sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return (0.0 if share <= 0 else centre - reach), (1.0 if share >= 1 else centre + reach)


def sign_test(heads: int, tails: int) -> float:
    """The chance that a fair coin splits at least this unevenly."""
    tosses, fewer = heads + tails, min(heads, tails)
    ways = lgamma(tosses + 1) - lgamma(fewer + 1) - lgamma(tosses - fewer + 1)
    tail = term = exp(ways - tosses * log(2))
    for count in range(fewer, 0, -1):
        term *= count / (tosses - count + 1)
        tail += term
    return min(2 * tail, 1.0)
