from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from typing import Self

from diagnostics.core.report.sections.cells import Cell, Measure, Unit, sentences
from diagnostics.core.report.statistics.cases import NamedCase, Selection

_TICK_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5)
_MOST_STEPS = 4


@dataclass(frozen=True)
class Row:
    label: str
    cells: Sequence[Cell]
    stage: str = ""
    """The stage whose colour the row takes."""


@dataclass(frozen=True)
class Axis:
    ticks: Sequence[float]
    signed: bool

    def place(self, value: float) -> float:
        """In per cent of the axis."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)

    def label(self, tick: float) -> str:
        if not self.signed:
            return f"{tick:.0%}"
        return f"{tick * 100:+.0f}".replace("-", "−") if tick else "0"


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

    @property
    def has_chart(self) -> bool:
        return bool(self.shaded) or self.axis is not None

    def turned(self, heading: str) -> Self:
        """As a heat map with a row for each column, which stays readable however many there are."""
        rows = [
            Row(name, [row.cells[place] for row in self.rows])
            for place, name in enumerate(self.columns)
        ]
        columns = [row.label for row in self.rows]
        shaded = range(len(columns))
        return replace(self, heading=heading, columns=columns, rows=rows, plotted=(), shaded=shaded)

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
    """A few cases by their title, each with some lines of its trace by what they are."""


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
