"""Sections as plain text for a terminal."""

from collections.abc import Iterator, Sequence
from textwrap import fill, indent

from rich.box import Box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from annotations.core.terminal import printable
from diagnostics.core.report.sections.cells import Cell, Measure
from diagnostics.core.report.sections.layout import Provenance, ReportTable, Section

PROSE_WIDTH = 100
RULED_HEAD = Box("    \n" * 2 + " -  \n" + "    \n" * 5)


def report_text(
    provenance: Provenance, sections: Sequence[Section], title: str = "Findings"
) -> str:
    blocks = [
        _prose(f"{title} of {provenance.study}. Ranges are 95% intervals."),
        *map(_prose, provenance.caveats),
        *(block for section in sections for block in _section(section)),
    ]
    return "\n\n".join(filter(None, blocks))


def _section(section: Section) -> Iterator[str]:
    title = printable(section.title)
    basis = _prose(f"Rests on {section.rests_on}. {section.accounting}")
    yield f"\n{title}\n{'=' * len(title)}\n{basis}"
    yield "\n".join(f"{name}: {measure}" for name, measure in section.headline.items())
    yield "\n".join(map(_prose, filter(None, [section.summary, *section.caveats, section.advice])))
    yield indent("\n".join(map(printable, section.command.splitlines())), "  ")
    yield "\n".join(printable(f"  {case.source_key}: {case.question}") for case in section.examples)
    for table in section.tables:
        yield "\n".join(filter(None, [_prose(table.title), _prose(table.caption)]))
        yield _list(table) if table.prose else table_text(table)


def _prose(text: str) -> str:
    return fill(printable(text), PROSE_WIDTH, break_on_hyphens=False)


def _list(table: ReportTable) -> str:
    lines = []
    for row in table.rows:
        *words, sentences = map(str, row.cells)
        lines.append(_prose(f"{row.label}: {', '.join(filter(None, words))}"))
        lines.append(indent(_prose(sentences), "    "))
    return "\n".join(lines)


def table_text(table: ReportTable) -> str:
    grid = Table(box=RULED_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    grid.add_column(Text(printable(table.heading)))
    for name in table.columns:
        grid.add_column(Text(printable(name)), justify="right")
    for row in table.rows:
        grid.add_row(*(Text(_cell(cell)) for cell in (row.label, *row.cells)))
    console = Console(width=10_000, color_system=None, legacy_windows=False)
    with console.capture() as text:
        console.print(grid)
    return "\n".join(map(str.rstrip, text.get().splitlines()))


def _cell(cell: Cell) -> str:
    if isinstance(cell, Measure) and cell.estimate:
        return f"{cell.text} ({cell.interval})\n{cell.size}"
    if isinstance(cell, Measure):
        return f"{cell.text}\n{printable(cell.interval)}".strip()
    return printable(str(cell))
