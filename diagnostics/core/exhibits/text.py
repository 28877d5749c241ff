"""Sections as plain text for a terminal."""

from collections.abc import Iterator, Sequence
from io import StringIO
from textwrap import fill

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from diagnostics.core.exhibits.cells import Cell, Measure, printable
from diagnostics.core.exhibits.layout import Exhibit, Provenance, Section

PROSE_WIDTH = 100
UNLIMITED = 100_000


def report_text(provenance: Provenance, sections: Sequence[Section]) -> str:
    blocks = [
        _prose(f"Findings of {provenance.study}. Ranges are 95% intervals."),
        *map(_prose, provenance.caveats),
        *(block for section in sections for block in _section(section)),
    ]
    return "\n\n".join(filter(None, blocks))


def _section(section: Section) -> Iterator[str]:
    title = printable(section.title)
    yield f"\n{title}\n{'=' * len(title)}\n{_prose(f'Rests on {section.rests_on}.')}"
    yield "\n".join(f"{name}: {measure}" for name, measure in section.headline.items())
    yield "\n".join(map(_prose, filter(None, [section.lead, *section.caveats, section.advice])))
    yield "\n".join(printable(f"  {case.source_key}: {case.question}") for case in section.examples)
    for exhibit in section.exhibits:
        yield "\n".join(filter(None, [_prose(exhibit.title), _prose(exhibit.caption)]))
        yield _table(exhibit)


def _prose(text: str) -> str:
    return fill(printable(text), PROSE_WIDTH, break_on_hyphens=False)


def _table(exhibit: Exhibit) -> str:
    columns = [Column(_text(name), justify="right") for name in exhibit.columns]
    table = Table(
        Column(_text(exhibit.heading)),
        *columns,
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 0, 0, 1),
    )
    for row in exhibit.rows:
        table.add_row(_text(row.label), *map(_text, row.cells))
    console = Console(file=(file := StringIO()), width=UNLIMITED, color_system=None)
    console.print(table)
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def _text(cell: Cell) -> Text:
    if isinstance(cell, Measure) and cell.estimate:
        return Text(f"{cell.text} ({cell.interval})\n{cell.size}")
    return Text(printable(str(cell)))
