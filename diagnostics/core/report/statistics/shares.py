"""The shapes that figures take in a report. In JSON, what is undefined is null."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, PlainSerializer

from annotations.core.statistics import Estimate, Statistic, Undefined, wilson
from annotations.core.trace import Documented


class Share(Documented):
    """So many of so many cases, with the Wilson 95% interval."""

    count: int
    total: int
    rate: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, count: int, total: int) -> Self:
        share = wilson(count, total)
        if not isinstance(share, Estimate):
            return cls(count=count, total=total)
        return cls(count=count, total=total, rate=share.value, low=share.low, high=share.high)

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
