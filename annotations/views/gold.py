"""Exports and releases."""

from codecs import BOM_UTF8
from collections import Counter
from itertools import chain

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from annotations.core.errors import Refused
from annotations.core.exporting.releases import ChangeKind, gold_changes
from annotations.core.exporting.tables import FORMATS, FileFormat
from annotations.forms.gold import ExportForm, ReleaseForm
from annotations.models import Role
from annotations.selectors.exports import Export, ExportRequest, export_annotations, release_rows
from annotations.selectors.gold import gold_progress, gold_rows
from annotations.selectors.visibility import Access
from annotations.services.releases import create_release
from annotations.views.access import study_form, study_view
from annotations.views.paging import page_of

WITHOUT_GOLD_HEADER = "X-Cases-Without-Gold"


@study_form(Role.RESEARCHER)
def gold(request: HttpRequest, access: Access) -> HttpResponseBase:
    if request.method != "POST":
        return _gold_page(request, access)
    form, status = ReleaseForm(request.POST, auto_id="release_%s"), Refused.status
    if form.is_valid():
        try:
            made = create_release(study=access.study, created_by=access.user, **form.cleaned_data)
        except Refused as error:
            form.add_error("name", str(error))
            status = error.status
        else:
            messages.success(request, f"Release {made} is frozen.")
            return redirect(made)
    return _gold_page(request, access, status, release_form=form)


@study_view(Role.RESEARCHER)
def export(request: HttpRequest, access: Access) -> HttpResponseBase:
    form = ExportForm(access.study, request.GET)
    try:
        asked = form.export_request()
        made = export_annotations(asked)
    except Refused as error:
        return _gold_page(request, access, error.status, export_form=form, refusal=str(error))
    if made.warnings and "anyway" not in request.GET:
        return _gold_page(request, access, export_form=form, warnings=made.warnings)
    return download(asked, made, for_excel=True)


@study_view(Role.RESEARCHER)
def release(request: HttpRequest, access: Access, name: str) -> TemplateResponse:
    found = get_object_or_404(access.study.releases, name=name)
    return TemplateResponse(request, "gold/release.html", {"release": found})


@study_view(Role.RESEARCHER)
def release_card(request: HttpRequest, access: Access, name: str) -> HttpResponse:
    card = get_object_or_404(access.study.releases, name=name).data_card
    headers = {"Content-Disposition": f'attachment; filename="{access.study.slug}-{name}-card.md"'}
    return HttpResponse(card.markdown(), "text/markdown; charset=utf-8", headers=headers)


@study_view(Role.RESEARCHER)
def release_changes(request: HttpRequest, access: Access, name: str) -> TemplateResponse:
    found = get_object_or_404(access.study.releases, name=name)
    changes = gold_changes(release_rows(found), gold_rows(access.study))
    counts = Counter(change.kind for change in changes)
    context = {
        "release": found,
        "counts": {kind.value: counts[kind] for kind in ChangeKind},
        "page": page_of(request, changes),
    }
    return TemplateResponse(request, "gold/changes.html", context)


def _gold_page(
    request: HttpRequest, access: Access, status: int = 200, **context: object
) -> TemplateResponse:
    defaults = {
        "progress": gold_progress(access.study),
        "releases": access.study.releases.select_related("created_by"),
        "export_form": ExportForm(access.study),
        "release_form": ReleaseForm(auto_id="release_%s"),
    }
    return TemplateResponse(request, "gold/gold.html", defaults | context, status=status)


def download(
    request: ExportRequest, export: Export, *, for_excel: bool = False
) -> StreamingHttpResponse:
    """Excel takes a CSV for UTF-8 only after a byte order mark, which a release's hash forbids."""
    marked = for_excel and export.file_format is FileFormat.CSV and not request.release
    _, suffix, media_type = FORMATS[export.file_format]
    chunks = chain([BOM_UTF8], export.chunks) if marked else export.chunks
    response = StreamingHttpResponse(chunks, content_type=media_type)
    parts = [
        request.study.slug,
        request.release.name if request.release else "",
        slugify(request.trace_set.name) if request.trace_set else "",
        "archive" if export.file_format is FileFormat.ARCHIVE else request.kind,
        "pseudonymised" if request.pseudonymise else "",
    ]
    name = "-".join(filter(None, parts)) + suffix
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    if export.without_gold is not None:
        response[WITHOUT_GOLD_HEADER] = export.without_gold
    return response
