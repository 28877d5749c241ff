"""A report's table as a CSV or LaTeX file."""

import re
from collections.abc import Iterator
from unicodedata import normalize

from annotations.core.errors import printable
from annotations.core.exporting.tables import Cell as CsvCell
from annotations.core.exporting.tables import Table, csv_chunks
from diagnostics.core.report.sections.layout import (
    Cell,
    Count,
    Measure,
    ReportTable,
    Unit,
    sentences,
)

_PARTS = ("", " low", " high", " count", " n")
_LATEX = str.maketrans(
    {
        **{special: "\\" + special for special in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a line break or a rule, these would be read as its options.
        "[": "{[}",
        "*": "{*}",
        "–": "--",
        "−": "$-$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "“": "``",
        "”": "''",
        "κ": r"$\kappa$",
        "→": r"$\rightarrow$",
        "←": r"$\leftarrow$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "≠": r"$\neq$",
        "≈": r"$\approx$",
        "✓": r"$\surd$",
        "·": r"$\cdot$",
        "α": r"$\alpha$",
        "β": r"$\beta$",
        "—": "---",
        "‘": "`",
        "’": "'",
        "…": r"\dots{}",
    }
)
_UNPRINTABLE = re.compile(r"[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿĀ-ăĆ-ďĒ-ėĚ-ğĹĺĽľŁ-ńŇňŌ-ŕŘ-ťŪ-űŴ-ž]")


def as_csv(table: ReportTable, note: str) -> bytes:
    """Unrounded, with shares as fractions. Every row has the note, so that no excerpt loses it."""
    measured = [
        any(isinstance(row.cells[place], Measure) for row in table.rows)
        for place in range(len(table.columns))
    ]
    columns = [
        name + part
        for name, wide in zip(table.columns, measured, strict=True)
        for part in (_PARTS if wide else _PARTS[:1])
    ]
    rows = [
        [
            row.label,
            *(
                value
                for cell, wide in zip(row.cells, measured, strict=True)
                for value in _values(cell, len(_PARTS) if wide else 1)
            ),
            note,
        ]
        for row in table.rows
    ]
    return b"".join(csv_chunks(Table(table.key, [table.heading, *columns, "Note"], rows)))


def as_latex(table: ReportTable, note: str) -> bytes:
    return "\n".join(_latex_lines(table, note)).encode() + b"\n"


def _values(cell: Cell, width: int) -> list[CsvCell]:
    values: list[CsvCell] = [cell.value if isinstance(cell, Count) else str(cell)]
    if isinstance(cell, Measure) and (estimate := cell.estimate):
        scale = 100 if cell.unit is Unit.POINTS else 1
        bounded = (estimate.value, estimate.low, estimate.high)
        values = [*(value * scale for value in bounded), cell.count, estimate.n]
        if cell.only_range:
            values[0] = None
    return values + [None] * (width - len(values))


def _latex_lines(table: ReportTable, note: str) -> Iterator[str]:
    caption = sentences(f"{table.title}.", table.caption, note)
    yield r"% Needs \usepackage{booktabs,graphicx}"
    yield r"\begin{table}\centering\small"
    yield rf"\caption{{{_escape(caption)}}}"
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    width = len(table.columns)
    alignments = "l" * (width - 1) + "p{9cm}" if table.prose else "r" * width
    yield rf"\begin{{tabular}}{{l{alignments}}}"
    yield r"\toprule"
    yield " & ".join(map(_escape, [table.heading, *table.columns])) + r" \\"
    yield r"\midrule"
    for row in table.rows:
        yield " & ".join(map(_latex_cell, [row.label, *row.cells])) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}}"
    yield r"\end{table}"


def _latex_cell(cell: Cell) -> str:
    if not isinstance(cell, Measure):
        return _escape(str(cell))
    lines = rf"{_escape(cell.text)} \\ \scriptsize {_escape(cell.detail)}"
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{lines}\end{{tabular}}"


def _escape(text: str) -> str:
    """What pdflatex has no glyph for is spelt as its code point, so that the file compiles."""
    escaped = normalize("NFC", printable(text)).translate(_LATEX)
    return _UNPRINTABLE.sub(lambda found: f"{{[}}U+{ord(found[0]):04X}]", escaped)
