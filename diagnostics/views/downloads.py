import re
from collections.abc import Sequence

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from annotations.core.terminal import printable
from annotations.models import Role
from annotations.selectors.snapshot import study_snapshot
from annotations.selectors.visibility import Access
from annotations.views.access import study_view
from diagnostics.core.report.render.files import as_csv, as_latex
from diagnostics.core.report.sections.layout import Provenance, ReportTable, Section
from diagnostics.core.report.sections.topics import all_sections, provenance_of, sections_of
from diagnostics.document import report_html
from diagnostics.views.report import find_topic, requested

TABLE_WRITERS = {"csv": as_csv, "tex": as_latex}
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "tex": "application/x-tex; charset=utf-8",
    "svg": "image/svg+xml",
    "png": "image/png",
    "pdf": "application/pdf",
}


@require_safe
@study_view(Role.RESEARCHER)
def table_file(
    request: HttpRequest, access: Access, topic: str, key: str, suffix: str
) -> HttpResponse:
    findings = requested(request, access).findings
    sections = sections_of(findings, find_topic(topic), request.GET.get("section"))
    return table_download(request, access, sections, provenance_of(findings), key, suffix)


@require_safe
@study_view(Role.RESEARCHER)
def report_document(request: HttpRequest, access: Access) -> HttpResponse:
    with study_snapshot(access.study):
        findings = requested(request, access).findings
        sections = all_sections(findings)
    return document_download(access, "Findings", sections, provenance_of(findings))


def table_download(
    request: HttpRequest,
    access: Access,
    sections: Sequence[Section],
    provenance: Provenance,
    key: str,
    suffix: str,
) -> HttpResponse:
    for section in sections:
        for table in section.tables:
            if (section.key, table.key) == (request.GET.get("section"), key):
                content = _content(table, provenance.note(section), suffix)
                words = re.sub(r"[\s/\\:*?\"<>|,.%]+", "-", printable(f"{section.title} {key}"))
                name = f"{access.study.slug}-{words.lower()}"
                return _attachment(content, f"{name}.{suffix}", MEDIA_TYPES[suffix])
    raise Http404


def document_download(
    access: Access, title: str, sections: Sequence[Section], provenance: Provenance
) -> HttpResponse:
    html = report_html(f"{title}: {access.study.name}", provenance, sections)
    name = f"{access.study.slug}-{slugify(title)}.html"
    return _attachment(html.encode(), name, "text/html; charset=utf-8")


def _content(table: ReportTable, note: str, suffix: str) -> bytes:
    if suffix in TABLE_WRITERS:
        return TABLE_WRITERS[suffix](table, note)
    if suffix not in MEDIA_TYPES or not table.has_chart:
        raise Http404
    from diagnostics.core.report.render.charts import render_chart

    return render_chart(table, note, suffix)


def _attachment(content: bytes, name: str, media_type: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=name)
    return HttpResponse(content, media_type, headers={"Content-Disposition": disposition})
