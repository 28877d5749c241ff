from collections import ChainMap
from dataclasses import replace
from typing import Any
from zlib import crc32

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from annotations.core.errors import Refused
from annotations.models import Role
from annotations.selectors.visibility import Access
from annotations.views.access import study_form, study_view
from diagnostics.core.audit.sections import audit_sections, set_key
from diagnostics.core.audit.summary import Audit
from diagnostics.core.diagnosis import TRACER
from diagnostics.core.report.layout import Provenance, Section
from diagnostics.core.report.rows import Selection
from diagnostics.forms.report import DeclarationForm
from diagnostics.selectors.audit import audit_study
from diagnostics.selectors.report.rows import findings_of
from diagnostics.selectors.report.scope import ReportScope
from diagnostics.selectors.runs import runs_of
from diagnostics.services.audit import declare
from diagnostics.views.report import document_download, listed_cases, study_page, table_download

Figures = dict[str, tuple[str, tuple[int, ...]]]
"""The title and the cases of each, by digest."""


@study_form(Role.RESEARCHER)
def audit_page(request: HttpRequest, access: Access) -> HttpResponseBase:
    audit = _requested(request, access)
    sections = audit_sections(audit)
    section = next((s for s in sections if s.key == request.GET.get("section")), sections[0])
    name = next((name for name in audit.sets if set_key(name) == section.key), None)
    checks = audit.sets[name].checklist if name else None
    form = DeclarationForm(request.POST or None, checks, access.user.username) if checks else None
    if form and form.is_valid():
        del form.cleaned_data["warned"]
        trace_set = access.study.trace_sets.get(name=name)
        try:
            declare(access=access, trace_set=trace_set, **form.cleaned_data)
        except Refused as error:
            form.add_error("evidence", str(error))
        else:
            messages.success(request, "The checklist is up to date.")
            return redirect(f"{request.get_full_path()}#declare")
    run = request.GET.get("run")
    context = {
        "title": "Sycophancy audit",
        "audit": audit,
        "caveats": audit.caveats,
        "sections": sections,
        "section": _linked(section, {}),
        "form": form,
        "runs": runs_of(access.study).exclude(strategy=TRACER),
        "scope_query": {"run": run} if run else {},
    }
    return study_page(request, access.study, "audit/page.html", context)


@study_view(Role.RESEARCHER)
def audit_file(request: HttpRequest, access: Access, key: str, suffix: str) -> HttpResponse:
    audit = _requested(request, access)
    provenance = Provenance(audit.study, audit.caveats)
    return table_download(request, access, audit_sections(audit), provenance, key, suffix)


@study_view(Role.RESEARCHER)
def audit_document(request: HttpRequest, access: Access) -> HttpResponse:
    audit = _requested(request, access)
    provenance = Provenance(audit.study, audit.caveats)
    return document_download(access, "Sycophancy audit", audit_sections(audit), provenance)


@study_view(Role.RESEARCHER)
def audit_cases(request: HttpRequest, access: Access) -> HttpResponseBase:
    audit, figures = _requested(request, access), Figures()
    for section in audit_sections(audit):
        _linked(section, figures)
    if not (found := figures.get(request.GET.get("figure", ""))):
        raise Refused("This figure has changed since the page was opened. Go back and reload it.")
    title, ids = found
    findings = findings_of(ReportScope(access.study, viewer=access))
    context = listed_cases(request, access, findings, [(pk,) for pk in ids])
    answers = ChainMap(*(each.answers for each in audit.sets.values()))
    context["entries"] = [[vars(s) | {"answer": answers[s.case.pk]}] for [s] in context["entries"]]
    context |= {"title": title, "scope_query": {}, "parent": "admin/diagnostics/audit/frame.html"}
    return study_page(request, access.study, "report/cases.html", context)


def _requested(request: HttpRequest, access: Access) -> Audit:
    if not access.study.has_probes:
        raise Http404
    return audit_study(access.study, request.GET.get("run"))


def _linked(section: Section, figures: Figures) -> Section:
    """A link gives a digest of its figure's title and cases, as there can be thousands."""

    def link(cell: Any, title: str) -> Any:
        if isinstance(cell, str) or not cell.cases:
            return cell
        digest = f"{crc32(repr((title, cell.cases.ids)).encode()):08x}"
        figures[digest] = title, cell.cases.ids
        return replace(cell, cases=Selection(figure=digest, ids=cell.cases.ids))

    headline = {k: link(v, f"{section.title}: {k.lower()}") for k, v in section.headline.items()}
    tables = []
    for table in section.tables:
        rows = []
        for row in table.rows:
            place = f"{section.title}. {table.title}: {row.label}"
            titles = [f"{place}, {column.lower()}" for column in table.columns]
            rows.append(replace(row, cells=list(map(link, row.cells, titles))))
        tables.append(replace(table, rows=rows))
    return replace(section, headline=headline, tables=tables)
