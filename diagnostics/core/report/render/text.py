"""Sections as plain text for a terminal."""

from collections.abc import Iterator, Sequence
from textwrap import fill, indent

from rich.cells import cell_len

from annotations.core.terminal import printable
from diagnostics.core.report.sections.cells import Cell, Measure
from diagnostics.core.report.sections.layout import Provenance, ReportTable, Section

PROSE_WIDTH = 100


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
    yield f"\n{title}\n{'=' * len(title)}\n{_prose(f'Rests on {section.rests_on}.')}"
    yield "\n".join(f"{name}: {measure}" for name, measure in section.headline.items())
    yield "\n".join(map(_prose, filter(None, [section.summary, *section.caveats, section.advice])))
    yield "\n".join(printable(f"  {case.source_key}: {case.question}") for case in section.examples)
    for table in section.tables:
        yield "\n".join(filter(None, [_prose(table.title), _prose(table.caption)]))
        yield _list(table) if table.prose else _table(table)


def _prose(text: str) -> str:
    return fill(printable(text), PROSE_WIDTH, break_on_hyphens=False)


def _list(table: ReportTable) -> str:
    lines = []
    for row in table.rows:
        *words, sentences = map(str, row.cells)
        lines.append(_prose(f"{row.label}: {', '.join(filter(None, words))}"))
        lines.append(indent(_prose(sentences), "    "))
    return "\n".join(lines)


def _table(table: ReportTable) -> str:
    lines = [[printable(name) for name in (table.heading, *table.columns)]]
    for row in table.rows:
        both = zip(*map(_two_lines, [row.label, *row.cells]), strict=True)
        lines += [list(line) for line in both if any(line)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(_aligned(line, widths) for line in lines)


def _two_lines(cell: Cell) -> tuple[str, str]:
    if isinstance(cell, Measure) and cell.estimate:
        return f"{cell.text} ({cell.interval})", cell.size
    if isinstance(cell, Measure):
        return cell.text, printable(cell.interval)
    return printable(str(cell)), ""


def _aligned(line: Sequence[str], widths: Sequence[int]) -> str:
    gaps = [" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True)]
    figures = [gap + text for gap, text in zip(gaps[1:], line[1:], strict=True)]
    return "  ".join([line[0] + gaps[0], *figures]).rstrip()
