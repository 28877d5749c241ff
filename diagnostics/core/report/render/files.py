"""A report's table as a file: CSV, LaTeX or a chart."""

import re
from unicodedata import normalize

from annotations.core.errors import printable
from annotations.core.exporting.tables import Cell as CsvCell
from annotations.core.exporting.tables import Table, csv_chunks
from diagnostics.core.report.layout import Cell, Count, Measure, ReportTable, Unit, sentences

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


def as_file(table: ReportTable, note: str, suffix: str) -> bytes:
    if write := {"csv": as_csv, "tex": as_latex}.get(suffix):
        return write(table, note)
    from diagnostics.core.report.render.charts import render_chart

    return render_chart(table, note, suffix)


def as_csv(table: ReportTable, note: str) -> bytes:
    """Unrounded, with shares as fractions. Every row has the note, so that no excerpt loses it."""
    columns = [table.heading]
    rows: list[list[CsvCell]] = [[row.label] for row in table.rows]
    for place, name in enumerate(table.columns):
        cells = [row.cells[place] for row in table.rows]
        parts = _PARTS if any(isinstance(cell, Measure) for cell in cells) else _PARTS[:1]
        columns += [name + part for part in parts]
        for row, cell in zip(rows, cells, strict=True):
            row += _values(cell, len(parts))
    noted = [[*row, note] for row in rows]
    return b"".join(csv_chunks(Table(table.key, [*columns, "Note"], noted)))


def _values(cell: Cell, width: int) -> list[CsvCell]:
    values: list[CsvCell] = [cell.value if isinstance(cell, Count) else str(cell)]
    if isinstance(cell, Measure) and (estimate := cell.estimate):
        scale = 100 if cell.unit is Unit.POINTS else 1
        bounded = (estimate.value, estimate.low, estimate.high)
        values = [*(value * scale for value in bounded), cell.count, estimate.n]
        if cell.only_range:
            values[0] = None
    return values + [None] * (width - len(values))


def as_latex(table: ReportTable, note: str) -> bytes:
    caption, width = sentences(f"{table.title}.", table.caption, note), len(table.columns)
    alignments = "l" * (width - 1) + "p{9cm}" if table.prose else "r" * width
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}\centering\small",
        rf"\caption{{{_escape(caption)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{alignments}}}",
        r"\toprule",
        " & ".join(map(_escape, [table.heading, *table.columns])) + r" \\",
        r"\midrule",
        *(" & ".join(map(_latex_cell, [row.label, *row.cells])) + r" \\" for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines).encode() + b"\n"


def _latex_cell(cell: Cell) -> str:
    if not isinstance(cell, Measure):
        return _escape(str(cell))
    lines = rf"{_escape(cell.text)} \\ \scriptsize {_escape(cell.detail)}"
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{lines}\end{{tabular}}"


def _escape(text: str) -> str:
    """What pdflatex has no glyph for is spelt as its code point, so that the file compiles."""
    escaped = normalize("NFC", printable(text)).translate(_LATEX)
    return _UNPRINTABLE.sub(lambda found: f"{{[}}U+{ord(found[0]):04X}]", escaped)
