"""The shapes that figures take in a report. In JSON, what is undefined is null."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, PlainSerializer

from annotations.core.statistics.estimates import Estimate, Statistic, Undefined, wilson_bounds
from annotations.core.trace import Documented

MOST_UNKNOWN = 0.1
"""With a greater part of the cases unknown, a share is given only as a range."""


class Share(Documented):
    """So many of so many cases, with the Wilson 95% interval."""

    count: int
    total: int
    rate: float | None = None
    low: float | None = None
    high: float | None = None
    only_range: bool = Field(False, exclude=True)

    @classmethod
    def of(cls, count: int, total: int, *, unscored: int = 0, undetermined: int = 0) -> Self:
        """The interval holds whether or not the unknown cases belong to `count`.

        The `undetermined` ones are part of `total`, and the `unscored` ones are not.
        """
        if not (size := total + unscored):
            return cls(count=count, total=total)
        return cls(
            count=count,
            total=total,
            rate=None if unscored / size > MOST_UNKNOWN else count / total,
            low=wilson_bounds(count / size, size)[0],
            high=wilson_bounds((count + unscored + undetermined) / size, size)[1],
            only_range=(unscored + undetermined) / size > MOST_UNKNOWN,
        )

    def statistic(self, if_empty: str = "no cases") -> Statistic:
        if not self.total:
            return Undefined(if_empty)
        if self.low is None or self.high is None:
            return NOT_RECORDED
        return Estimate(self.count / self.total, self.low, self.high, self.total)

    def withheld(self) -> Self:
        """For a stage that nobody could see, whose 0% would mislead."""
        return type(self)(count=self.count, total=self.total)


class Match(Share):
    model_config = ConfigDict(serialize_by_alias=True)

    count: int = Field(serialization_alias="matched")


class Interval(Documented):
    """A value with its 95% interval, or the reason why it is undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int | None = None
    undefined: str | None = None


def _as_interval(statistic: Statistic) -> Interval:
    if isinstance(statistic, Estimate):
        return Interval(
            value=statistic.value, low=statistic.low, high=statistic.high, n=statistic.n
        )
    return Interval(undefined=statistic.reason)


Figure = Annotated[Statistic, PlainSerializer(_as_interval)]


NOT_RECORDED = Undefined("not recorded")
NOT_MEASURED = Undefined("not measured")
