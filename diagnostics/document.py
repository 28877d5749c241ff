"""Sections as one HTML file that needs no server."""

from collections.abc import Sequence
from pathlib import Path

from django.conf import settings
from django.template.loader import render_to_string

from diagnostics.core.report.sections.layout import Provenance, Section

STYLESHEETS = ("tokens.css", "report.css")


def report_html(title: str, provenance: Provenance, sections: Sequence[Section]) -> str:
    folder = Path(settings.ASSETS, "static", "css")
    context = {
        "title": title,
        "provenance": provenance,
        "sections": sections,
        "css": "\n".join((folder / name).read_text("utf-8") for name in STYLESHEETS),
    }
    return render_to_string("admin/diagnostics/report/document.html", context)
