from dataclasses import dataclass
from math import sqrt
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
        return f"{self.value:.1%} ({self.low:.1%} to {self.high:.1%})"

    def as_number(self) -> str:
        return f"{self.value:z.3f} ({self.low:z.3f} to {self.high:z.3f})"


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
