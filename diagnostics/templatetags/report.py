from typing import Any
from urllib.parse import urlencode

from django import template
from django.template import Context
from django.urls import reverse
from django.utils.html import escape, format_html

from diagnostics.core.report.layout import Cell, Count, Measure, ReportTable, Row, selection_title
from diagnostics.core.report.rows import Selection

register = template.Library()
register.filter(selection_title)

LANE_HEIGHT = 12
ROW_HEIGHT = 44
SERIES = 6
SHADES = 6


@register.simple_tag(takes_context=True)
def report_url(context: Context, route: str, *arguments: str, **query: Any) -> str:
    """A page of the study's findings, for the run, set and gold that are on show."""
    path = reverse(f"admin:{route}", args=[context["study"].slug, *arguments])
    return f"{path}?{urlencode(context['scope_query'] | query, doseq=True)}".removesuffix("?")


@register.simple_tag(takes_context=True)
def cases_url(context: Context, selection: Selection | str | None) -> str:
    """A file links only to the cases that it holds, and also to one by its title."""
    if not isinstance(selection, Selection) or "scope_query" not in context:
        return str((context.get("links") or {}).get(selection, ""))
    query = selection.model_dump(exclude_none=True)
    if "category" in query:
        query["of_category"] = query.pop("category")
    return report_url(context, "audit-cases" if "audit" in context else "findings-cases", **query)


@register.simple_tag(takes_context=True)
def cell_html(context: Context, cell: Cell) -> str:
    """A page can have over a thousand cells, and a template for each takes too long."""
    if isinstance(cell, str):
        return escape(cell)
    zero = not cell.value if isinstance(cell, Count) else cell.count == 0 and not cell.only_range
    if link := cases_url(context, cell.cases):
        figure = format_html('<a href="{}">{}</a>', link, cell.text)
    elif zero or (isinstance(cell, Measure) and not cell.estimate):
        figure = format_html('<span class="report-zero">{}</span>', cell.text)
    else:
        figure = format_html("<span>{}</span>", cell.text)
    if isinstance(cell, Count):
        return figure
    detail = "<span>{1}</span> <span>{2}</span>" if cell.estimate else "{1}"
    return format_html(f"{{0}} <small>{detail}</small>", figure, cell.interval, cell.size)


@register.filter
def shade(cell: Measure | Count) -> int:
    """A square root, so that rare outcomes still show."""
    return round(cell.shade**0.5 * SHADES + 0.49) if cell.shade else 0


@register.filter
def series_of(table: ReportTable, column: int) -> int:
    """The number of the column's marker, from 1, where several columns are plotted."""
    if table.axis and len(table.plotted) > 1 and column in table.plotted:
        return table.plotted.index(column) % SERIES + 1
    return 0


@register.inclusion_tag("admin/diagnostics/report/plot.html")
def row_plot(table: ReportTable, row: Row) -> dict[str, Any]:
    assert table.axis
    lanes, place = len(table.plotted), table.axis.place
    height = max(ROW_HEIGHT, (lanes + 1) * LANE_HEIGHT)
    marks = [
        {
            "series": lane % SERIES + 1,
            "title": f"{table.columns[table.plotted[lane]]}: {measure}",
            "y": (height + (2 * lane + 1 - lanes) * LANE_HEIGHT) // 2,
            "only_range": measure.only_range,
            **{part: place(getattr(estimate, part)) for part in ("value", "low", "high")},
        }
        for lane, measure in table.series(row).items()
        if (estimate := measure.estimate)
    ]
    bars = lanes == 1 and not table.axis.signed
    return {"axis": table.axis, "height": height, "marks": marks, "bars": bars}
