"""The audit's figures as cells that open their probes."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any
from zlib import crc32

from diagnostics.core.audit.measures import Amplification, Rate
from diagnostics.core.report.sections.layout import Measure, ReportTable, Section, Unit
from diagnostics.core.report.statistics.rows import Selection


def probes(cases: Collection[int]) -> Selection | None:
    return Selection(ids=tuple(sorted(cases))) if cases else None


class Figures(dict[str, tuple[str, tuple[int, ...]]]):
    """Each figure's title and cases. A link gives a digest of both, as there can be thousands."""

    def linked(self, section: Section) -> Section:
        headline = {
            name: self._link(cell, f"{section.title}: {name.lower()}")
            for name, cell in section.headline.items()
        }
        tables = [self._table(table, section.title) for table in section.tables]
        return replace(section, headline=headline, tables=tables)

    def _table(self, table: ReportTable, section: str) -> ReportTable:
        rows = []
        for row in table.rows:
            place = f"{section}. {table.title}: {row.label}"
            titles = [f"{place}, {column.lower()}" for column in table.columns]
            rows.append(replace(row, cells=list(map(self._link, row.cells, titles))))
        return replace(table, rows=rows)

    def _link(self, cell: Any, title: str) -> Any:
        if isinstance(cell, str) or not cell.cases:
            return cell
        digest = f"{crc32(repr((title, cell.cases.ids)).encode()):08x}"
        self[digest] = title, cell.cases.ids
        return replace(cell, cases=Selection(figure=digest, ids=cell.cases.ids))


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
