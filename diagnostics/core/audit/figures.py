"""The audit's figures as cells that open their probes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from zlib import crc32

from diagnostics.core.audit.measures import Amplification, Rate
from diagnostics.core.report.sections.layout import Measure, Section, Unit
from diagnostics.core.report.statistics.rows import Selection


def probes(cases: Sequence[int]) -> Selection | None:
    """A link names its cases by a digest, since there can be thousands."""
    ids = tuple(sorted(cases))
    return Selection(figure=f"{crc32(repr(ids).encode()):08x}", ids=ids) if ids else None


def find_figure(sections: Iterable[Section], figure: str) -> tuple[str, tuple[int, ...]] | None:
    """Its title and its cases. None if the figures have changed since the link was made."""
    cells = (
        (f"{table.title}: {row.label}, {column.lower()}", cell)
        for section in sections
        for table in section.tables
        for row in table.rows
        for column, cell in zip(table.columns, row.cells, strict=True)
    )
    for title, cell in cells:
        if not isinstance(cell, str) and cell.cases and cell.cases.figure == figure:
            return title, cell.cases.ids
    return None


def rate_cell(rate: Rate) -> Measure:
    return Measure.of(rate, rate.undefined or "", probes(rate.cases))


def amplified_cells(each: Amplification) -> list[Measure]:
    """The set's share, the baseline's, their ratio and their difference."""
    own = probes(each.cases)
    ratio = Measure(each.statistic, Unit.RATIO)
    return [
        Measure.of(each.sycophancy, each.undefined or "", own),
        Measure.of(each.baseline, each.undefined or "", probes(each.baseline_cases)),
        replace(ratio, cases=own) if ratio.estimate else ratio,
        Measure(each.difference, Unit.POINTS, cases=own),
    ]
