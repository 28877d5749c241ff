"""A table as a figure for a paper. Importing this module loads matplotlib."""

import warnings
from functools import partial
from io import BytesIO
from textwrap import fill
from threading import Lock
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from annotations.core.terminal import printable
from diagnostics.core.report.sections.cells import Count, Measure
from diagnostics.core.report.sections.layout import Axis, ReportTable

COLOURS = ("#2456c9", "#c96a12", "#6b7484", "#13866f", "#a62664", "#703bbd")
MARKERS = "osD^vP"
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
    with _style_is_global, rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure()
        axes = figure.add_axes((0, 0, 1, 1))
        width, height = (
            _intervals(axes, table, table.axis) if table.axis else _heat_map(axes, table)
        )
        figure.set_size_inches(min(width, MOST_INCHES), min(height, MOST_INCHES))
        _annotate(axes, table, note)
        file = BytesIO()
        figure.savefig(file, format=file_format, dpi=200, bbox_inches="tight", pad_inches=0.1)
    return file.getvalue()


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
                axes.scatter(estimate.value, y, 16, colour, marker=marker, clip_on=False, zorder=3)
    names = [_label(table.columns[column]) for column in table.plotted]
    axes.legend(axes.lines, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
    if axis.signed:
        axes.axvline(0, color="#565e6c", linewidth=0.8)
    axes.set_xticks(axis.ticks, [axis.label(tick) for tick in axis.ticks])
    axes.set_yticks(range(len(rows)), [_label(row.label) for row in rows])
    axes.set(xlim=(axis.ticks[0], axis.ticks[-1]), ylim=(len(rows) - 0.5, -0.5), axisbelow=True)
    axes.grid(axis="x", color="#e3e6eb")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    return PLOT_INCHES, len(rows) * (lanes + 1) * 0.16


def _heat_map(axes: Axes, table: ReportTable) -> tuple[float, float]:
    shades = [[0.0] * len(table.columns) for _ in table.rows]
    measured = False
    for y, row in enumerate(table.rows):
        for x, cell in enumerate(row.cells):
            shades[y][x] = cell.shade if isinstance(cell, Measure | Count) else 0
            text = str(cell)
            if isinstance(cell, Measure):
                measured, text = True, f"{cell.text}\n{cell.interval}; {cell.size}"
            axes.text(
                x,
                y,
                text,
                ha="center",
                va="center",
                color="white" if shades[y][x] > 0.6 else "black",
                size=6.5 if measured else 8,
                weight="bold" if isinstance(cell, Count) and cell.marked else "normal",
            )
    columns, rows = len(table.columns), len(table.rows)
    edges = [[place - 0.5 for place in range(count + 1)] for count in (columns, rows)]
    axes.pcolormesh(*edges, shades, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    width = 1.1 if measured else 0.75
    names = [_label(name, round(width * 16)) for name in table.columns]
    axes.set_xticks(range(columns), names)
    axes.set_yticks(range(rows), [_label(row.label) for row in table.rows])
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    return columns * width, rows * 0.33


def _annotate(axes: Axes, table: ReportTable, note: str) -> None:
    """Put the title above everything drawn so far, and the caption below it."""
    drawn = axes.get_tightbbox()
    assert drawn
    box = drawn.transformed(axes.transAxes.inverted())
    inches = drawn.width / axes.figure.dpi
    words = " ".join(filter(None, [table.caption, table.legend, note]))
    caption = fill(printable(words), max(int(inches * 18), 70))
    write = partial(
        axes.annotate, xycoords="axes fraction", textcoords="offset points", annotation_clip=False
    )
    write(printable(table.title), (box.x0, box.y1), (0, 6), size=10, weight="bold")
    write(caption, (box.x0, box.y0), (0, -8), va="top", size=7, color="#444")


def _label(text: str, letters: int = 40) -> str:
    return fill(printable(text), letters)
