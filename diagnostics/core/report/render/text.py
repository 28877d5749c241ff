"""Sections as plain text for a terminal."""

from collections.abc import Iterator, Sequence
from textwrap import fill, indent

from rich.box import Box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from annotations.core.terminal import printable
from diagnostics.core.report.sections.layout import (
    Cell,
    Measure,
    Provenance,
    ReportTable,
    Section,
    Unit,
    sentences,
)

PROSE_WIDTH = 100
BAR_WIDTH = 25
RANGES = "Ranges are 95% intervals."
RULED_HEAD = Box("    \n" * 2 + " -  \n" + "    \n" * 5)


def report_text(
    provenance: Provenance, sections: Sequence[Section], title: str = "Findings"
) -> str:
    blocks = [
        _prose(f"{title} of {provenance.study}. {RANGES}"),
        *map(_prose, provenance.caveats),
        *(f"\n{section_text(section, note='')}" for section in sections),
    ]
    return "\n\n".join(filter(None, blocks))


def section_text(section: Section, note: str = RANGES) -> str:
    return "\n\n".join(filter(None, _blocks(section, note)))


def _blocks(section: Section, note: str) -> Iterator[str]:
    title = printable(section.title)
    basis = _prose(sentences(f"Rests on {section.rests_on}.", section.accounting, note))
    yield f"{title}\n{'=' * len(title)}\n{basis}"
    yield "\n".join(f"{_bar(each)}  {name}: {each}" for name, each in section.headline.items())
    paragraphs = [*section.summary.splitlines(), *section.caveats, section.advice]
    yield "\n".join(map(_prose, filter(None, paragraphs)))
    yield "\n".join(printable(f"  {case.source_key}: {case.question}") for case in section.examples)
    for table in section.tables:
        yield "\n".join(filter(None, [_prose(table.title), _prose(table.caption)]))
        yield _list(table) if table.prose else _grid(table)
    yield "\n".join(map(_clipped, _excerpts(section)))
    yield indent("\n".join(map(printable, section.command.splitlines())), "  ")


def _bar(measure: Measure) -> str:
    if not (estimate := measure.estimate) or measure.unit is not Unit.PERCENT:
        return " " * BAR_WIDTH
    sure, most = (estimate.low, estimate.high) if measure.only_range else (estimate.value, 0)
    bar = ("█" * round(BAR_WIDTH * sure)).ljust(round(BAR_WIDTH * most), "░")
    return bar.ljust(BAR_WIDTH, "·")


def _excerpts(section: Section) -> Iterator[str]:
    for title, lines in section.excerpts.items():
        yield title
        yield from (f"  {name:<10} {text}" for name, text in lines.items())


def _clipped(line: str) -> str:
    line = printable(line[: PROSE_WIDTH + 1])
    return line if len(line) <= PROSE_WIDTH else f"{line[: PROSE_WIDTH - 1]}…"


def _prose(text: str) -> str:
    return fill(printable(text), PROSE_WIDTH, break_on_hyphens=False)


def _list(table: ReportTable) -> str:
    lines = []
    for row in table.rows:
        *words, explanation = map(str, row.cells)
        lines.append(_prose(f"{row.label}: {', '.join(filter(None, words))}"))
        lines.append(indent(_prose(explanation), "    "))
    return "\n".join(lines)


def _grid(table: ReportTable) -> str:
    grid = Table(box=RULED_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    grid.add_column(Text(printable(table.heading)))
    for name in table.columns:
        grid.add_column(Text(printable(name)), justify="right")
    crowded = any(sum(isinstance(cell, Measure) for cell in row.cells) > 1 for row in table.rows)
    text_of = _on_two_lines if crowded else _on_one_line
    for row in table.rows:
        grid.add_row(*(Text(text_of(cell)) for cell in (row.label, *row.cells)))
    console = Console(width=10_000, color_system=None, legacy_windows=False)
    with console.capture() as text:
        console.print(grid)
    return "\n".join(map(str.rstrip, text.get().splitlines()))


def _on_one_line(cell: Cell) -> str:
    return printable(str(cell))


def _on_two_lines(cell: Cell) -> str:
    if not isinstance(cell, Measure):
        return _on_one_line(cell)
    if cell.estimate:
        return f"{cell.text} ({cell.interval})\n{cell.size}"
    return f"{cell.text}\n{printable(cell.interval)}".strip()
