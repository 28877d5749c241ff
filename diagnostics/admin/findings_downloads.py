from pathlib import Path

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from annotations.models import Role
from annotations.selectors.visibility import Access
from annotations.views.access import study_view
from diagnostics.admin.findings_pages import find_topic, requested
from diagnostics.core.exhibits.layout import Exhibit
from diagnostics.core.exhibits.tables import as_csv, as_latex
from diagnostics.selectors.findings_sections import all_sections, provenance_of, sections_of

TABLE_WRITERS = {"csv": as_csv, "tex": as_latex}
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "tex": "application/x-tex; charset=utf-8",
    "svg": "image/svg+xml",
    "png": "image/png",
    "pdf": "application/pdf",
}
STYLESHEETS = ("tokens.css", "findings.css")


@require_safe
@study_view(Role.RESEARCHER)
def exhibit_file(
    request: HttpRequest, access: Access, topic: str, key: str, suffix: str
) -> HttpResponse:
    _, analysis = requested(request, access)
    for section in sections_of(analysis, find_topic(topic)):
        for exhibit in section.exhibits:
            if (section.key, exhibit.key) == (request.GET.get("section"), key):
                content = _content(exhibit, provenance_of(analysis).note(section), suffix)
                name = slugify(f"{access.study.slug} {section.title} {key}")
                return _attachment(content, f"{name}.{suffix}", MEDIA_TYPES[suffix])
    raise Http404


@require_safe
@study_view(Role.RESEARCHER)
def whole_report(request: HttpRequest, access: Access) -> HttpResponse:
    _, analysis = requested(request, access)
    folder = Path(settings.ASSETS, "static", "css")
    context = {
        "study": access.study,
        "provenance": provenance_of(analysis),
        "sections": all_sections(analysis),
        "css": "\n".join((folder / name).read_text("utf-8") for name in STYLESHEETS),
    }
    html = render_to_string("admin/diagnostics/findings/report.html", context)
    name = f"{access.study.slug}-findings.html"
    return _attachment(html.encode(), name, "text/html; charset=utf-8")


def _content(exhibit: Exhibit, note: str, suffix: str) -> bytes:
    if suffix in TABLE_WRITERS:
        return TABLE_WRITERS[suffix](exhibit, note)
    if suffix not in MEDIA_TYPES or not exhibit.has_chart:
        raise Http404
    from diagnostics.core.exhibits.charts import draw_chart

    return draw_chart(exhibit, note, suffix)


def _attachment(content: bytes, name: str, media_type: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=name)
    return HttpResponse(content, media_type, headers={"Content-Disposition": disposition})
