"""What a cell of a table holds, and how it reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from annotations.core.statistics.estimates import Estimate, Statistic
from annotations.core.taxonomy import Outcome, Stage
from diagnostics.core.report.statistics.cases import (
    STAGES,
    UNDETERMINED,
    UNPLACED,
    UNSCORED,
    Selection,
)
from diagnostics.core.report.statistics.intervals import NOT_MEASURED, NOT_RECORDED, Match, Share
from diagnostics.core.report.statistics.replay import UNANSWERABLE

TWO_DECIMALS_FROM = 1000
"""From this many cases on, one decimal would give two runs with different scores the same."""


class Unit(StrEnum):
    PERCENT = "percent"
    POINTS = "points"
    COEFFICIENT = "coefficient"
    RATIO = "ratio"


_SIGNS = {Unit.PERCENT: "%", Unit.RATIO: "×"}
_SELF_EXPLAINING = (NOT_RECORDED, NOT_MEASURED)


@dataclass(frozen=True)
class Measure:
    statistic: Statistic
    unit: Unit = Unit.PERCENT
    count: int | None = None
    cases: Selection | None = None
    decimals: int = 1
    only_range: bool = False
    """Too many cases are unknown for one figure, so the interval stands in its place."""

    @classmethod
    def of(cls, share: Share, if_empty: str = "no cases", cases: Selection | None = None) -> Self:
        if (statistic := share.statistic(if_empty)) == NOT_RECORDED:
            return cls(NOT_RECORDED)
        decimals = 2 if isinstance(share, Match) and share.total >= TWO_DECIMALS_FROM else 1
        cases = cases if share.count else None
        return cls(statistic, Unit.PERCENT, share.count, cases, decimals, share.only_range)

    @property
    def estimate(self) -> Estimate | None:
        return self.statistic if isinstance(self.statistic, Estimate) else None

    @property
    def text(self) -> str:
        if not isinstance(found := self.statistic, Estimate):
            return found.reason if found in _SELF_EXPLAINING else "undefined"
        figure = self._bounds(found) if self.only_range else self._number(found.value)
        return figure + _SIGNS.get(self.unit, "")

    @property
    def interval(self) -> str:
        """Or why there is none."""
        if not isinstance(self.statistic, Estimate):
            return "" if self.statistic in _SELF_EXPLAINING else self.statistic.reason
        return "only a range" if self.only_range else self._bounds(self.statistic)

    @property
    def size(self) -> str:
        if not self.estimate:
            return ""
        n = self.estimate.n
        return f"n = {n:,}" if self.count is None else f"{self.count:,}/{n:,}"

    @property
    def shade(self) -> float:
        return self.estimate.value if self.estimate and not self.only_range else 0

    def __str__(self) -> str:
        detail = "; ".join(filter(None, (self.interval, self.size)))
        return f"{self.text} ({detail})" if detail else self.text

    def _bounds(self, estimate: Estimate) -> str:
        joint = "–" if self.unit is Unit.PERCENT else " to "
        return joint.join(map(self._number, (estimate.low, estimate.high)))

    def _number(self, value: float) -> str:
        if self.unit is Unit.PERCENT:
            return f"{value * 100:.{self.decimals}f}"
        if self.unit is Unit.RATIO:
            return f"{value:.1f}" if value >= 2 else f"{value:.2f}"
        text = f"{value * 100:+z.1f}" if self.unit is Unit.POINTS else f"{value:z.2f}"
        return text.replace("-", "−")


@dataclass(frozen=True)
class Count:
    value: int
    cases: Selection | None = None
    shade: float = 0
    """In a heat map, from 0 to 1."""
    marked: bool = False

    @property
    def text(self) -> str:
        return f"{self.value:,}"

    def __str__(self) -> str:
        return self.text


Cell = Measure | Count | str


def name_of(key: str) -> str:
    """Of a stage or an outcome."""
    if key in (UNDETERMINED, UNSCORED, *UNPLACED):
        return key.capitalize()
    return Stage(int(key)).display if key in STAGES else Outcome(key).display


def category_name(category: str) -> str:
    return category or "no category"


def selection_title(selection: Selection) -> str:
    if selection.unlike:
        return f"Right or wrong, unlike run {selection.unlike}"
    if selection.figure == UNANSWERABLE:
        return f"Possibly a wrong reference in {selection.in_set}: no step answers"
    if selection.figure:
        return f"Replay and gold differ in {selection.in_set}"
    if selection.change:
        change, basis = selection.change.capitalize(), "the run" if selection.by_run else "gold"
        return f"{change} from {selection.against} to {selection.in_set}, by {basis}"
    parts = [
        selection.gold and f"Gold: {name_of(selection.gold)}",
        selection.verdict and f"Verdict: {name_of(selection.verdict)}",
        selection.in_set,
        None if selection.category is None else category_name(selection.category),
    ]
    return " · ".join(filter(None, parts)) or "Cases"


def p_text(p: float | None) -> str:
    if p is None:
        return "undefined"
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Sequence[str], most: int = 4) -> str:
    """As in "a, b and c", or "a, b, c and 7 more"."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def accounting(parts: dict[str, int], which: str = "") -> str:
    """A sentence whose parts add up to all the cases."""
    named = [f"{count:,} {name}" for name, count in parts.items() if count]
    whole = f"{counted(sum(parts.values()), 'case')} {which}".strip()
    return f"{whole}: {listing(named, len(named))}." if named else ""
