"""Every share, difference and test of the findings, each from `Counts` of cases.

`Share.among` gives the interval of a share, `compare_paired` that of a paired difference, and
`Counts.p_of_lead` the test. All allow for dialogues: questions about one dialogue share one memory,
so they say less than as many independent ones. In JSON, what is undefined is null.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from math import atan, cos, fsum, hypot, pi, sin, sqrt
from typing import Annotated, NamedTuple, Self, TypeVar

from pydantic import ConfigDict, Field, PlainSerializer

from annotations.core.batches import by_key
from annotations.core.same_question import SAMPLES
from annotations.core.statistics.estimates import (
    Z95,
    Estimate,
    Statistic,
    Undefined,
    sign_test,
    wilson_bounds,
)
from annotations.core.trace import Documented

NOT_RECORDED = Undefined("not recorded")
NOT_MEASURED = Undefined("not measured")
MOST_UNKNOWN = 0.1
"""With a greater part of the cases unknown, a share is given only as a range."""
FEWEST_DIALOGUES = 5
"""With fewer, the spread between dialogues cannot be estimated."""
_AS_GOOD_AS_NORMAL = 1000
SIGNIFICANCE = 0.05
_Z80 = 0.8416
_FEWEST_SIGNIFICANT = 6
"""With fewer changed cases, no split is significant."""
Key = TypeVar("Key", bound=Hashable)
Other = TypeVar("Other", bound=Hashable)


class Spread(NamedTuple):
    """What the differences between dialogues do to the mean of a value."""

    inflation: float = 1.0
    """The number of cases over the effective number, after Korn and Graubard."""
    p: float = 0.0
    """Of the t-test of whether the mean is zero."""


class Counts(Counter[Key]):
    """How many cases have each key. It is never changed, only regrouped."""

    def __init__(self, by_dialogue: Mapping[Key, Mapping[str, int]]) -> None:
        super().__init__({key: sum(own.values()) for key, own in by_dialogue.items()})
        self.by_dialogue = by_dialogue
        """By key, how many of its cases each dialogue has. An unknown dialogue is blank."""

    def by(self, regroup: Callable[[Key], Other | None]) -> "Counts[Other]":
        """Under other keys. A case whose new key is None is left out."""
        parts = by_key((regroup(key), own) for key, own in self.by_dialogue.items())
        return Counts({key: _added(own) for key, own in parts.items() if key is not None})

    def only(self, wanted: Callable[[Key], bool]) -> "Counts[Key]":
        return Counts({key: own for key, own in self.by_dialogue.items() if wanted(key)})

    def within(self, dialogue: str) -> "Counts[Key]":
        cells = self.by_dialogue.items()
        return Counts({key: {dialogue: own[dialogue]} for key, own in cells if dialogue in own})

    def joined(self, other: "Counts[Key]") -> "Counts[Key]":
        parts = by_key([*self.by_dialogue.items(), *other.by_dialogue.items()])
        return Counts({key: _added(own) for key, own in parts.items()})

    @cached_property
    def sizes(self) -> Mapping[str, int]:
        """The cases of each dialogue."""
        return _added(self.by_dialogue.values())

    def spread(self, value: Callable[[Key], float]) -> Spread:
        sizes, cases, freedom = self.sizes, self.total(), len(self.sizes) - 1
        few = len(sizes) - ("" in sizes) < FEWEST_DIALOGUES
        sampled = all(name.startswith(SAMPLES) for name in sizes)
        if len(sizes) == cases or (few and not sampled):
            return Spread()
        values, sums = {key: value(key) for key in self}, dict.fromkeys(sizes, 0.0)
        for key in filter(values.get, values):
            for name, count in self.by_dialogue[key].items():
                sums[name] += values[key] * count
        mean = fsum(sums.values()) / cases
        independent = sum(values[key] ** 2 * count for key, count in self.items()) - cases * mean**2
        clustered = fsum((sums[name] - size * mean) ** 2 for name, size in sizes.items())
        if few or min(clustered, independent) <= 0:
            # Where the spread is unknown, the samples of one question say no more than one of them.
            p = sign_test(sum(s > 0 for s in sums.values()), sum(s < 0 for s in sums.values()))
            return Spread(cases / len(sizes), p) if sampled else Spread()
        clustered *= len(sizes) / freedom
        inflation = clustered / independent * (_student_95(freedom) / Z95) ** 2
        return Spread(max(inflation, 1), student_p(cases * mean / sqrt(clustered), freedom))

    def p_of_lead(self, first: Key, second: Key) -> float:
        """Whether one key is commoner than the other, both among cases and among dialogues."""
        spread = self.spread(lambda key: (key == first) - (key == second))
        return max(sign_test(self[first], self[second]), spread.p)


def _added(parts: Iterable[Mapping[str, int]]) -> Mapping[str, int]:
    total: dict[str, int] = {}
    for part in parts:
        for dialogue, count in part.items():
            total[dialogue] = total.get(dialogue, 0) + count
    return total


def count_rows(rows: Iterable[tuple[str, Key | None]]) -> Counts[Key]:
    """From each case's dialogue and key. A case whose key is None is left out."""
    found: defaultdict[Key, dict[str, int]] = defaultdict(dict)
    for (dialogue, key), count in Counter(rows).items():
        if key is not None:
            found[key][dialogue] = count
    return Counts(found)


def row_of(table: Counts[tuple[Key, Other]], row: Key) -> Counts[Other]:
    return table.by(lambda cell: cell[1] if cell[0] == row else None)


def on_both_sides(
    pairs: Counts[tuple[Key, Key]], regroup: Callable[[Key], Other | None]
) -> Counts[tuple[Other, Other]]:
    def regrouped(pair: tuple[Key, Key]) -> tuple[Other, Other] | None:
        first, second = map(regroup, pair)
        return None if first is None or second is None else (first, second)

    return pairs.by(regrouped)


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


class Share(Documented):
    """So many of so many cases, with the Wilson 95% interval on their effective number."""

    count: int
    total: int
    rate: float | None = None
    low: float | None = None
    high: float | None = None
    only_range: bool = Field(False, exclude=True)

    @classmethod
    def among(
        cls, cases: Counts[Key], *keys: Key, unscored: int = 0, undetermined: int = 0
    ) -> Self:
        """The share of the cases that have one of the keys."""
        count = sum(cases[key] for key in keys)
        inflation = cases.spread(keys.__contains__).inflation
        return cls.of(count, cases.total(), unscored, undetermined, inflation)

    @classmethod
    def of(
        cls, count: int, total: int, unscored: int = 0, undetermined: int = 0, inflation: float = 1
    ) -> Self:
        """The interval holds whether or not the unknown cases belong to `count`.

        The `undetermined` ones are part of `total`, and the `unscored` ones are not.
        """
        if not (size := total + unscored):
            return cls(count=count, total=total)
        return cls(
            count=count,
            total=total,
            rate=None if unscored / size > MOST_UNKNOWN else count / total,
            low=wilson_bounds(count / size, size / inflation)[0],
            high=wilson_bounds((count + unscored + undetermined) / size, size / inflation)[1],
            only_range=(unscored + undetermined) / size > MOST_UNKNOWN,
        )

    def statistic(self, if_empty: str = "no cases") -> Statistic:
        if not self.total:
            return Undefined(if_empty)
        if self.low is None or self.high is None:
            return NOT_RECORDED
        return Estimate(self.count / self.total, self.low, self.high, self.total)

    def withheld_if(self, unseen: bool) -> Self:
        """For a stage that nobody could see, whose 0% would mislead."""
        return type(self)(count=self.count, total=self.total) if unseen else self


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


def as_interval(statistic: Statistic) -> Interval:
    if isinstance(statistic, Estimate):
        return Interval(**vars(statistic))
    return Interval(undefined=statistic.reason)


Figure = Annotated[Statistic, PlainSerializer(as_interval)]


class Paired(Documented):
    first: Share
    second: Share
    only_first: int
    only_second: int
    difference: Figure
    """The second rate less the first."""
    p: float | None
    """Of McNemar's exact test or the t-test over dialogues, whichever is larger. Two-sided."""
    adjusted_p: float | None = None
    """Holm's, over the same comparison of other sets or runs."""
    inflation: float = Field(1, exclude=True)


def compare_paired(
    pairs: Counts[tuple[bool, bool]], undetermined: tuple[int, int] = (0, 0)
) -> Paired:
    """The interval is Bonett and Price's, which does not shrink to a point when no case differs.

    It allows for each side's `undetermined` cases, which are counted as no, to be a yes.
    """
    total, only_first, only_second = pairs.total(), pairs[True, False], pairs[False, True]
    difference: Statistic = Undefined("no cases in common")
    inflation = pairs.spread(lambda pair: pair[1] - pair[0]).inflation
    if total:
        size = total / inflation + 2
        lost, gained = (only_first / inflation + 1) / size, (only_second / inflation + 1) / size
        centre = gained - lost
        reach = Z95 * sqrt((gained + lost - centre**2) / size)
        low = max(centre - reach - undetermined[0] / total, -1.0)
        high = min(centre + reach + undetermined[1] / total, 1.0)
        difference = Estimate((only_second - only_first) / total, low, high, total)
    testable = total and max(undetermined) <= MOST_UNKNOWN * total
    return Paired(
        first=Share.among(pairs, (True, True), (True, False), undetermined=undetermined[0]),
        second=Share.among(pairs, (True, True), (False, True), undetermined=undetermined[1]),
        only_first=only_first,
        only_second=only_second,
        difference=difference,
        p=pairs.p_of_lead((True, False), (False, True)) if testable else None,
        inflation=inflation,
    )


def paired_ratio(counts: Counts[tuple[bool, bool]]) -> Statistic:
    """The second rate over the first, with Bonett and Price's hybrid Wilson interval."""
    both, differing = counts[True, True], counts[True, False] + counts[False, True]
    first, second = both + counts[True, False], both + counts[False, True]
    if not first:
        return Undefined("the baseline is zero" if counts.total() else "no cases in common")
    either = both + differing
    paired = sqrt((differing + 2) / ((first + 1) * (second + 1)))
    apart = sum(sqrt((1 - (count + 1) / (either + 2)) / (count + 1)) for count in (first, second))
    # Scaling z by a factor is the same as dividing the sample's size by its square.
    size = either * (apart / paired) ** 2
    size /= counts.spread(lambda pair: pair[1] * first - pair[0] * second).inflation
    first_low, first_high = wilson_bounds(first / either, size)
    low, high = wilson_bounds(second / either, size)
    return Estimate(second / first, low / first_high, high / first_low, counts.total())


def holm(family: Sequence[Paired]) -> list[Paired]:
    """Adjust for making several tests."""
    ranked = sorted((each.p, place) for place, each in enumerate(family) if each.p is not None)
    adjusted, highest = list(family), 0.0
    for rank, (p, place) in enumerate(ranked):
        highest = max(highest, min(p * (len(ranked) - rank), 1.0))
        adjusted[place] = family[place].model_copy(update={"adjusted_p": highest})
    return adjusted


def unpaired_difference(first: Statistic, second: Statistic) -> Statistic:
    """By Newcombe's square-and-add. Taking the sets as independent errs on the wide side."""
    if not (isinstance(first, Estimate) and isinstance(second, Estimate)):
        return Undefined("no corrected share")
    gap = second.value - first.value
    down = hypot(second.value - second.low, first.high - first.value)
    up = hypot(second.high - second.value, first.value - first.low)
    return Estimate(gap, max(gap - down, -1), min(gap + up, 1), first.n + second.n)


def regressed(change: Paired) -> bool:
    p = change.adjusted_p or change.p or 0
    return change.only_first > change.only_second and p < SIGNIFICANCE


def detectable(change: Paired) -> float | None:
    """The smallest difference that the test finds four times in five, at this rate of change."""
    total, changed = change.first.total, change.only_first + change.only_second
    if total < _FEWEST_SIGNIFICANT:
        return None
    return max((Z95 + _Z80) * sqrt(changed * change.inflation), _FEWEST_SIGNIFICANT) / total
