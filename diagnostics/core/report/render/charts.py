"""A table as a figure for a paper. Importing this module loads matplotlib."""

import warnings
from dataclasses import replace
from io import BytesIO
from textwrap import fill
from threading import Lock
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font

from annotations.core.errors import printable
from diagnostics.core.report.layout import Axis, Count, Measure, ReportTable, sentences

COLOURS = ("#2456c9", "#c96a12", "#6b7484", "#13866f", "#a62664", "#703bbd")
MARKERS = "osD^vP"
FONT = "DejaVu Sans"
PLOT_INCHES = 3.25
MOST_INCHES = 40
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    # Otherwise a name with two dollar signs would be typeset as mathematics.
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "memeval",
}
_style_is_global = Lock()


def render_chart(table: ReportTable, note: str, file_format: str) -> bytes:
    """A paper sets its own title and caption, so these go into the file's metadata."""
    caption = printable(sentences(table.caption, table.legend, note))
    metadata = {
        "Title": printable(table.title),
        "Subject" if file_format == "pdf" else "Description": caption,
    }
    if table.axis:
        table = replace(table, rows=[replace(row, label=row.full_label) for row in table.rows])
    families, missing = _fonts_for("".join([*table.columns, *(row.label for row in table.rows)]))
    if file_format != "svg":
        table = _spelt_out(table, missing)
    style: dict[Any, Any] = _STYLE | {"font.family": families}
    with _style_is_global, rc_context(style), warnings.catch_warnings():
        # An SVG keeps its text as text, for the reader's own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure()
        axes = figure.add_axes((0, 0, 1, 1))
        size = _intervals(axes, table, table.axis) if table.axis else _heat_map(axes, table)
        figure.set_size_inches(min(size[0], MOST_INCHES), min(size[1], MOST_INCHES))
        file = BytesIO()
        figure.savefig(file, format=file_format, dpi=200, bbox_inches="tight", metadata=metadata)
    return file.getvalue()


def _fonts_for(text: str) -> tuple[list[str], set[str]]:
    """The installed families that draw a text between them, and the characters that none has."""
    families, missing = [], set(printable(text))
    fonts = sorted(fontManager.ttflist, key=lambda f: (f.name != FONT, f.weight != 400, f.name))
    for font in (f for f in fonts if f.style == "normal" and "Last Resort" not in f.name):
        glyphs = FT2Font(font.fname)
        if drawn := {each for each in missing if glyphs.get_char_index(ord(each))}:
            families.append(font.name)
            missing -= drawn
        if not missing:
            break
    return [*dict.fromkeys([FONT, *families]), "sans-serif"], missing


def _spelt_out(table: ReportTable, characters: set[str]) -> ReportTable:
    """Code points tell two names apart, where empty boxes would not."""
    codes = {ord(each): f"[U+{ord(each):04X}]" for each in characters}
    rows = [replace(row, label=row.label.translate(codes)) for row in table.rows]
    return replace(table, rows=rows, columns=[name.translate(codes) for name in table.columns])


def _intervals(axes: Axes, table: ReportTable, axis: Axis) -> tuple[float, float]:
    rows = [row for row in table.rows if table.series(row)]
    lanes = len(table.plotted)
    for lane in range(lanes):
        colour, marker = COLOURS[lane % len(COLOURS)], MARKERS[lane % len(MARKERS)]
        axes.plot([], [], color=colour, marker=marker, markersize=4)
        for place, row in enumerate(rows):
            if (measure := table.series(row).get(lane)) is None:
                continue
            y = place + (lane + 1) / (lanes + 1) - 0.5
            axes.text(1.02, y, str(measure), transform=axes.get_yaxis_transform(), va="center")
            if estimate := measure.estimate:
                axes.hlines(y, estimate.low, estimate.high, color=colour, linewidth=1.2)
            if estimate and not measure.only_range:
                axes.scatter(estimate.value, y, 16, colour, marker=marker, clip_on=False, zorder=3)
    names = [_label(table.columns[column]) for column in table.plotted]
    axes.legend(axes.lines, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
    across = table.across or ("Difference (points)" if axis.signed else "Share of the cases")
    axes.set(xlabel=f"{across}, with 95% intervals", ylabel=_label(table.heading))
    if axis.signed:
        axes.axvline(0, color="#565e6c", linewidth=0.8)
    axes.set_xticks(axis.ticks, axis.labels.values())
    axes.set_yticks(range(len(rows)), [_label(row.label) for row in rows])
    axes.set(xlim=(axis.ticks[0], axis.ticks[-1]), ylim=(len(rows) - 0.5, -0.5), axisbelow=True)
    axes.grid(axis="x", color="#e3e6eb")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    return PLOT_INCHES, len(rows) * (lanes + 1) * 0.16


def _heat_map(axes: Axes, table: ReportTable) -> tuple[float, float]:
    shades = [[0 if isinstance(c, str) else c.shade for c in row.cells] for row in table.rows]
    measured = any(isinstance(cell, Measure) for row in table.rows for cell in row.cells)
    for y, row in enumerate(table.rows):
        for x, cell in enumerate(row.cells):
            text = (
                f"{cell.text}\n{cell.interval}; {cell.size}" if isinstance(cell, Measure) else cell
            )
            label = axes.text(
                x, y, str(text), ha="center", va="center", size=6.5 if measured else 8
            )
            label.set_color("white" if shades[y][x] > 0.6 else "black")
            label.set_fontweight("bold" if isinstance(cell, Count) and cell.marked else "normal")
    columns, rows = len(table.columns), len(table.rows)
    edges = [[place - 0.5 for place in range(count + 1)] for count in (columns, rows)]
    axes.pcolormesh(*edges, shades, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    width = 1.1 if measured else 0.75
    names = [_label(name, round(width * 16)) for name in table.columns]
    axes.set_xticks(range(columns), names)
    axes.set_yticks(range(rows), [_label(row.label) for row in table.rows])
    axes.set(xlabel=table.across, ylabel=_label(table.heading))
    axes.xaxis.set_label_position("top")
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    return columns * width, rows * 0.33


def _label(text: str, letters: int = 40) -> str:
    return fill(printable(text), letters)
