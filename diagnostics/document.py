"""Sections as one HTML file. It needs no server, and no settings."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache

from django.template import Context, Engine, Library
from django.utils.text import Truncator

from annotations.assets import ASSETS
from diagnostics.core.report.layout import Provenance, Section

STYLESHEETS = ("tokens.css", "report.css")
register = Library()


@register.filter
def truncatechars(text: str, length: int) -> str:
    """Django's own translates its ellipsis, and that needs settings."""
    return Truncator(text).chars(length, "…")


def report_html(
    title: str,
    provenance: Provenance,
    sections: Sequence[Section],
    template: str = "admin/diagnostics/report/document.html",
    stylesheets: Sequence[str] = STYLESHEETS,
    **more: object,
) -> str:
    css = "\n".join((ASSETS / "static/css" / name).read_text("utf-8") for name in stylesheets)
    more |= {"css": css, "written": f"{datetime.now(UTC):%d %b %Y, %H:%M} UTC"}
    return rendered(template, title=title, provenance=provenance, sections=sections, **more)


def rendered(template: str, **context: object) -> str:
    return _engine().get_template(template).render(Context(context, use_l10n=False, use_tz=False))


@cache
def _engine() -> Engine:
    libraries = {
        "report": "diagnostics.templatetags.report",
        "traces": "annotations.templatetags.traces",
    }
    return Engine(dirs=[str(ASSETS / "templates")], libraries=libraries, builtins=[__name__])
