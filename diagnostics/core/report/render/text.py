"""Sections as plain text for a terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from textwrap import fill, indent

from rich.box import Box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from annotations.core.batches import by_key
from annotations.core.errors import printable
from diagnostics.core.report.layout import (
    Cell,
    Measure,
    Provenance,
    ReportTable,
    Row,
    Section,
    Unit,
    sentences,
)
from diagnostics.core.report.sections.profiles import RUN_ERRORS, WORD_MATCHING

PROSE_WIDTH = 100
BAR_WIDTH = 20
TWO_SCREENS = 80
BRIEF_ROWS = 8
BRIEF_PATTERNS = 3
THE_REST = "For every table, with its counts, add --full or --html FILE."
RANGES = "Ranges are 95% intervals."
RULED_HEAD = Box("    \n" * 2 + " -  \n" + "    \n" * 5)


def report_text(
    provenance: Provenance, sections: Sequence[Section], title: str = "Findings"
) -> str:
    said, heading = set(provenance.caveats), f"{title} of {provenance.study}. {RANGES}"
    blocks = [_prose(heading), "\n".join(map(_prose, provenance.caveats))]
    for each in sections:
        summary = each.summary.replace(f"{WORD_MATCHING} " if WORD_MATCHING in said else "", "")
        caveats = [caveat for caveat in each.caveats if caveat not in said]
        blocks.append(section_text(replace(each, summary=summary, caveats=caveats), note=""))
        said |= {note for note in (WORD_MATCHING, RUN_ERRORS) if note in summary or note in caveats}
    return "\n\n".join(filter(None, blocks))


def brief_text(provenance: Provenance, sections: Sequence[Section]) -> str:
    """The first section, and as many more as fit on two screens."""
    brief: list[Section] = []
    for each in sections:
        new = [said for said in each.caveats if not any(said in other.caveats for other in brief)]
        each = with_first_patterns(each, BRIEF_PATTERNS)
        brief.append(replace(each, caveats=new, tables=list(map(_brief, each.tables))))
    while (text := report_text(provenance, brief)).count("\n") + 3 > TWO_SCREENS and brief[1:]:
        brief.pop()
    return f"{text}\n\n{THE_REST}"


def with_first_patterns(section: Section, most: int) -> Section:
    """Each stage's most costly comes before any stage's second, since each needs its own fix."""
    if len(patterns := section.patterns) <= most:
        return section
    by_stage = by_key((each.stage, cases) for cases, each in patterns.items())
    shown = list(filter(None, chain(*zip_longest(*by_stage.values()))))[:most]
    about = f"{section.about_patterns[:-1]} ({most} of {len(patterns)}; --html has all):"
    first = {cases: each for cases, each in patterns.items() if cases in shown}
    return replace(section, patterns=first, about_patterns=about)


def _brief(table: ReportTable) -> ReportTable:
    rows = [
        replace(row, cells=[c.brief if isinstance(c, Measure) else c for c in row.cells])
        for row in table.rows
        if not row.indented
    ]
    if len(rows) > BRIEF_ROWS:
        rows[BRIEF_ROWS - 1 :] = [Row(f"and {len(rows) - BRIEF_ROWS + 1:,} more", [])]
    return replace(table, rows=rows)


def section_text(section: Section, note: str = RANGES) -> str:
    return "\n\n".join(filter(None, _blocks(section, note)))


def _blocks(section: Section, note: str) -> Iterator[str]:
    title = printable(section.title)
    basis = _prose(sentences(f"Rests on {section.rests_on}.", section.accounting, note))
    yield f"{title}\n{'=' * len(title)}\n{basis}"
    patterns = "\n".join(_patterns(section))
    yield patterns if section.patterns_first else ""
    width = max(map(len, section.headline), default=0) + 1
    figures = (f"{n + ':':<{width}} {m!s:<32} {_bar(m)}" for n, m in section.headline.items())
    yield "\n".join(map(str.rstrip, figures))
    yield "\n".join(map(_prose, filter(None, [*section.summary.splitlines(), section.advice])))
    yield "\n".join(printable(f"  {case.source_key}: {case.question}") for case in section.examples)
    yield "" if section.patterns_first else patterns
    command = indent("\n".join(map(printable, section.command.splitlines())), "  ")
    yield command if section.tables else ""
    yield "\n".join(map(_prose, section.caveats))
    for table in section.tables:
        body = _list(table) if table.prose else _grid(table, 0, len(table.columns))
        yield f"{_prose(sentences(f'{table.title}.', table.caption))}\n{body}"
    yield "\n".join(map(_clipped, _excerpts(section))).strip()
    yield "" if section.tables else command


def _patterns(section: Section) -> Iterator[str]:
    yield _prose(section.about_patterns)
    for number, each in enumerate(section.patterns.values(), 1):
        keys = ", ".join(case.source_key for case in each.examples)
        said = _prose(sentences(each.sentence, keys and f"See {keys}."), PROSE_WIDTH - 3)
        yield f"{number}. " + indent(f"{said}\n{printable(each.advice)}", "   ").lstrip()


def _bar(measure: Measure) -> str:
    if not (estimate := measure.estimate) or measure.unit is not Unit.PERCENT:
        return ""
    sure, most = (estimate.low, estimate.high) if measure.only_range else (estimate.value, 0)
    bar = ("█" * round(BAR_WIDTH * sure)).ljust(round(BAR_WIDTH * most), "░")
    return bar.ljust(BAR_WIDTH, "·")


def _excerpts(section: Section) -> Iterator[str]:
    for title, lines in section.excerpts.items():
        yield from [title] if lines else ["", title]
        yield from (f"  {name:<10} {text}" for name, text in lines.items())


def _clipped(line: str) -> str:
    line = printable(line[: PROSE_WIDTH + 1])
    return line if len(line) <= PROSE_WIDTH else f"{line[: PROSE_WIDTH - 1]}…"


def _prose(text: str, width: int = PROSE_WIDTH) -> str:
    return fill(printable(text), width, break_on_hyphens=False)


def _list(table: ReportTable) -> str:
    lines = []
    for row in table.rows:
        *words, explanation = map(str, row.cells)
        lines.append(_prose(f"{row.label}: {', '.join(filter(None, words))}"))
        lines.append(indent(_prose(explanation, PROSE_WIDTH - 4), "    "))
    return "\n".join(lines)


def _grid(table: ReportTable, start: int, end: int, *, narrow: bool = False) -> str:
    """If it is too wide, intervals go below their figures. If that is not enough, it is split."""
    grid = Table(box=RULED_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    grid.add_column(Text(printable(table.heading)), overflow="fold", max_width=60)
    crowded = any(sum(isinstance(cell, Measure) for cell in row.cells) > 1 for row in table.rows)
    widest, middle = 17 if narrow else 26 if crowded else None, (start + end + 1) // 2
    for name in map(Text, map(printable, table.columns[start:end])):
        grid.add_column(name, justify="right", overflow="fold", max_width=widest)
    for row in table.rows:
        label = Text(printable(f"  {row.label}" if row.indented else row.label))
        grid.add_row(label, *(_cell(cell, crowded, narrow) for cell in row.cells[start:end]))
    console = Console(width=10_000, color_system=None, legacy_windows=False)
    with console.capture() as text:
        console.print(grid)
    lines = [line.rstrip() for line in text.get().splitlines()]
    if max(map(len, lines)) <= PROSE_WIDTH:
        return "\n".join(lines)
    if narrow:
        return f"{_grid(table, start, middle)}\n\n{_grid(table, middle, end)}"
    return _grid(table, start, end, narrow=True)


def _cell(cell: Cell, crowded: bool, narrow: bool) -> Text:
    lines = [cell.brief, cell.size] if crowded and isinstance(cell, Measure) else [str(cell)]
    return Text("\n".join(map(printable, lines)).replace(" (", "\n(" if narrow else " (").rstrip())
