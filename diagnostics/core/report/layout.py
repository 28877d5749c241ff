"""What findings are laid out in: sections, their tables, and cells with how they read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from itertools import takewhile
from math import ceil
from typing import Self

from annotations.core.statistics.estimates import Estimate, Statistic
from annotations.core.taxonomy import Outcome, Stage
from diagnostics.core.report.rows import (
    STAGE_OF,
    STAGES,
    UNDETERMINED,
    UNPLACED,
    UNSCORED,
    NamedCase,
    Selection,
)
from diagnostics.core.report.statistics.intervals import NOT_MEASURED, NOT_RECORDED, Match, Share
from diagnostics.core.report.statistics.loss_patterns import LossPattern
from diagnostics.core.report.statistics.profiles import UNANSWERABLE, Profile

TWO_DECIMALS_FROM = 1000
"""From this many cases on, one decimal would give two runs with different scores the same."""
MOST_LANES = 4
"""With more sets than this, each gets a row, not a colour."""
_TICK_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5)
_MOST_STEPS = 4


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

    @classmethod
    def opening_losses(cls, share: Share, losses: Selection, if_empty: str = "no cases") -> Self:
        """It opens the cases that it does not count, which are those worth reading."""
        return replace(cls.of(share, if_empty), cases=losses if share.count < share.total else None)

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
        of = " of those checked" if self.only_range else ""
        return f"n = {n:,}" if self.count is None else f"{self.count:,}/{n:,}{of}"

    @property
    def shade(self) -> float:
        return self.estimate.value if self.estimate and not self.only_range else 0

    @property
    def detail(self) -> str:
        return "; ".join(filter(None, (self.interval, self.size)))

    @property
    def brief(self) -> str:
        return f"{self.text} ({self.interval})" if self.interval else self.text

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text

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


def cases_of(profile: Profile, key: str, category: str | None = None, **more: object) -> Selection:
    side = "verdict" if profile.run else "gold"
    chosen = {side: key, "in_set": profile.trace_set, "category": category}
    return Selection.model_validate(chosen | more)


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
        selection.pattern,
        selection.gold and f"Gold: {name_of(selection.gold)}",
        selection.verdict and f"Verdict: {name_of(selection.verdict)}",
        selection.in_set,
        None if selection.category is None else category_name(selection.category),
        selection.in_dialogue and f"Dialogue {selection.in_dialogue}",
        selection.missed_step and f"A fact was not {selection.missed_step}",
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


@dataclass(frozen=True)
class Row:
    label: str
    cells: Sequence[Cell]
    stage: str = ""
    """The stage whose colour the row takes."""
    indented: bool = False

    @property
    def full_label(self) -> str:
        """With the words that stand before its figures, for which a chart has no column."""
        words = takewhile(lambda cell: isinstance(cell, str) and cell, self.cells)
        return ": ".join([self.label, *map(str, words)])


def stage_row(stage: str, *cells: Cell) -> Row:
    return Row(name_of(stage), cells, STAGE_OF.get(stage, stage))


@dataclass(frozen=True)
class Axis:
    ticks: Sequence[float]
    signed: bool

    def place(self, value: float) -> float:
        """In per cent of the axis."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)

    @cached_property
    def labels(self) -> dict[float, str]:
        """Of the ticks, by their place."""
        if not self.signed:
            return {self.place(tick): f"{tick:.0%}" for tick in self.ticks}
        points = {self.place(tick): round(tick * 100) for tick in self.ticks}
        return {place: f"{n:+}".replace("-", "−") if n else "0" for place, n in points.items()}


@dataclass(frozen=True)
class ReportTable:
    """A table. With `plotted` or `shaded` columns it is a chart as well."""

    key: str
    title: str
    caption: str
    heading: str
    """Of the rows' labels."""
    columns: Sequence[str]
    rows: Sequence[Row]
    plotted: Sequence[int] = ()
    shaded: Sequence[int] = ()
    legend: str = ""
    """The part of the caption that only a drawing needs."""
    prose: bool = False
    """Its cells are words, and the last of each row whole sentences."""
    across: str = ""
    """The name of a chart's horizontal axis: what is plotted, or what a heat map's columns are."""

    @property
    def formats(self) -> dict[str, str]:
        """The files that it can be saved as, by suffix."""
        charts = {"svg": "SVG", "png": "PNG", "pdf": "PDF"} if self.shaded or self.axis else {}
        return charts | {"csv": "CSV", "tex": "LaTeX"}

    def shade(self, across: str) -> Self:
        """A heat map of all its columns."""
        return replace(self, shaded=range(len(self.columns)), across=across)

    def in_lanes(self, across: str = "") -> Self:
        """A chart of a table with a column for each set. Many sets make a heat map, a row each."""
        if len(self.columns) <= MOST_LANES:
            return replace(self, plotted=range(len(self.columns)), across=across)
        rows = [
            Row(name, [row.cells[place] for row in self.rows])
            for place, name in enumerate(self.columns)
        ]
        columns = [row.label for row in self.rows]
        return replace(self, heading="Trace set", columns=columns, rows=rows).shade(self.heading)

    def series(self, row: Row) -> dict[int, Measure]:
        """What the row plots, by lane. A coefficient has no place on an axis of percentages."""
        cells = [row.cells[column] for column in self.plotted]
        return {
            lane: cell
            for lane, cell in enumerate(cells)
            if isinstance(cell, Measure) and cell.unit is not Unit.COEFFICIENT
        }

    @cached_property
    def axis(self) -> Axis | None:
        """From zero for shares, and around zero for differences."""
        measures = [measure for row in self.rows for measure in self.series(row).values()]
        reaches = [max(each.high, -each.low) for m in measures if (each := m.estimate)]
        if not reaches:
            return None
        # Points that count cases are a gain, which cannot be below zero.
        signed = any(
            each.unit is Unit.POINTS and each.count is None and each.estimate for each in measures
        )
        most_steps = _MOST_STEPS // 2 if signed else _MOST_STEPS
        step = next(step for step in _TICK_STEPS if step * most_steps >= max(reaches))
        steps = ceil(max(reaches) / step)
        return Axis([step * n for n in range(-steps if signed else 0, steps + 1)], signed)


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    rests_on: str
    summary: str = ""
    caveats: Sequence[str] = ()
    headline: dict[str, Measure] = field(default_factory=dict)
    advice: str = ""
    examples: Sequence[NamedCase] = ()
    more_examples: Selection | None = None
    tables: Sequence[ReportTable] = ()
    accounting: str = ""
    """Which cases the figures count, and which they leave out."""
    command: str = ""
    """A shell command that follows the advice."""
    excerpts: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Cases by their title, each with some lines of its trace. One with no lines is a heading."""
    patterns: Mapping[Selection, LossPattern] = field(default_factory=dict)
    about_patterns: str = ""
    """What they rest on, or that there is none."""
    patterns_first: bool = False

    def selections(self) -> list[Selection]:
        """What its figures link to."""
        cells = [cell for table in self.tables for row in table.rows for cell in row.cells]
        cells += self.headline.values()
        linked = [cell.cases for cell in cells if not isinstance(cell, str) and cell.cases]
        return [*self.patterns, *linked]


@dataclass(frozen=True)
class Provenance:
    """What every page and file says about where its figures come from."""

    study: str
    caveats: Sequence[str]

    def note(self, section: Section) -> str:
        origin = f"Study {self.study}: {section.title}. Rests on {section.rests_on}."
        return sentences(
            *self.caveats, origin, *section.caveats, section.accounting, "Intervals are 95%."
        )
