"""The pages of the findings, and their downloads."""

import re
from collections.abc import Sequence
from typing import Any

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from pydantic import ValidationError

from annotations.core.errors import Refused, printable
from annotations.models import Case, Review, Role, Study
from annotations.selectors.records import load_record
from annotations.selectors.snapshot import study_snapshot
from annotations.selectors.team import reviewers
from annotations.selectors.visibility import Access
from annotations.services.discussion import read_discussion
from annotations.views.access import study_action, study_form, study_view
from diagnostics.core.report.layout import Provenance, Section, counted, selection_title
from diagnostics.core.report.render.files import as_file
from diagnostics.core.report.rows import DEFAULT_PRECISION, Selection
from diagnostics.core.report.sections.profiles import gold_sentence
from diagnostics.core.report.sections.topics import (
    Topic,
    all_sections,
    provenance_of,
    sections_of,
    topics_of,
)
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.document import report_html
from diagnostics.forms.report import ReviewForm, ScopeForm
from diagnostics.selectors.labelling_plan import labelling_plan, review_counts
from diagnostics.selectors.report.cases import Entry, reasons_for, select_cases
from diagnostics.selectors.report.runs import LOW_CONFIDENCE
from diagnostics.selectors.runs import default_run
from diagnostics.selectors.verdicts import replays_of
from diagnostics.services import reviews
from diagnostics.services.verdicts import note_reading

CASES_A_PAGE = 20
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "tex": "application/x-tex; charset=utf-8",
    "svg": "image/svg+xml",
    "png": "image/png",
    "pdf": "application/pdf",
}


def requested(request: HttpRequest, access: Access) -> ScopeForm:
    """The admin shows the newest run, unless another or none is chosen."""
    chosen = request.GET.copy()
    if "run" not in chosen and (newest := default_run(access.study)):
        chosen["run"] = newest.name
    return ScopeForm(access.study, chosen, access)


def find_topic(name: str) -> Topic:
    if name not in list(Topic):
        raise Http404
    return Topic(name)


@study_view(Role.RESEARCHER)
def topic_page(request: HttpRequest, access: Access, topic: str = "") -> HttpResponseBase:
    form = requested(request, access)
    shown = find_topic(topic or Topic.SUMMARY)
    sections = sections_of(form.findings, shown, key := request.GET.get("section", ""))
    # A key can outlive its section when the filters change; the first with figures stands in.
    section = min(sections, key=lambda each: (each.key != key, not each.tables), default=None)
    context: dict[str, Any] = {"topic": shown, "sections": sections, "section": section}
    if shown is Topic.SECOND_LOOK:
        waiting = Review.objects.filter(look__study=access.study, choice=None).count()
        context |= {"reviewers": reviewers(access.study), "waiting": waiting}
    return _page(request, "topic.html", form, shown.display, context)


@study_view(Role.RESEARCHER)
def cases_page(request: HttpRequest, access: Access) -> HttpResponseBase:
    form = requested(request, access)
    try:
        # `category` is the page's filter, which a figure's own category must not replace.
        asked = request.GET.dict() | {"category": request.GET.get("of_category"), "ids": ()}
        selection = Selection.model_validate(asked)
    except ValidationError as error:
        raise Refused(f"This link has an unknown {error.errors()[0]['loc'][0]}.") from None
    context = listed_cases(request, access, form.findings, select_cases(form.findings, selection))
    return _page(request, "cases.html", form, selection_title(selection), context)


def listed_cases(
    request: HttpRequest, access: Access, findings: Findings, entries: list[Entry]
) -> dict[str, Any]:
    visible = [entry for entry in entries if findings.rows.hidden().isdisjoint(entry)]
    page = Paginator(visible, CASES_A_PAGE).get_page(request.GET.get("page"))
    shown = reasons_for(findings, list(page))
    note_reading(
        user=access.user, verdicts=[s.verdict for entry in shown for s in entry if s.verdict]
    )
    if access.annotator:
        for side in (side for entry in shown for side in entry):
            read_discussion(access=access, case=side.case)
    return {"page": page, "entries": shown, "hidden": len(entries) - len(visible)}


@study_form(Role.RESEARCHER)
def review_page(request: HttpRequest, access: Access) -> HttpResponseBase:
    form = requested(request, access)
    run, trace_set = form.scope.run, form.scope.trace_set
    review = ReviewForm(request.POST if request.method == "POST" else None, label_suffix="")
    if "restore" in request.POST:
        moved = counted(reviews.restore_shuffle(access=access), "case")
        messages.success(request, f"Put {moved} back in shuffled order.")
        return redirect(request.get_full_path())
    if run and review.is_valid():
        limit = review.cleaned_data["limit"]
        count = reviews.queue_for_review(access=access, run=run, trace_set=trace_set, limit=limit)
        messages.success(request, f"Moved {counted(count, 'case')} to the front of the queue.")
        return redirect(request.get_full_path())
    context = {
        "review": review,
        "counts": review_counts(run, trace_set) if run else None,
        "low_confidence": LOW_CONFIDENCE,
    }
    return _page(request, "review.html", form, "Review queue", context)


@study_action(Role.RESEARCHER)
def second_look(request: HttpRequest, access: Access) -> HttpResponse:
    if "stop" in request.POST:
        reviews.stop_second_look(access=access)
    else:
        reviewer, runs = request.POST.get("reviewer", ""), request.POST.getlist("runs")
        reviews.start_second_look(access=access, reviewer=reviewer, runs=runs)
    return redirect("admin:findings", access.study.slug, Topic.SECOND_LOOK)


def _page(
    request: HttpRequest, template: str, form: ScopeForm, title: str, context: dict[str, Any]
) -> TemplateResponse:
    shared = {
        "title": title,
        "form": form,
        "scope": form.scope,
        "scope_query": form.query(),
        "caveats": form.findings.caveats,
        "gold_sentence": gold_sentence(form.findings.gold),
        "topics": topics_of(form.findings),
    }
    return study_page(request, form.scope.study, f"report/{template}", shared | context)


@study_view(Role.RESEARCHER)
def plan(request: HttpRequest, access: Access) -> HttpResponse:
    """A part of the dashboard, fetched after it because it reads every verdict."""
    plans = labelling_plan(access.study)
    context = {
        "plans": plans,
        "points": DEFAULT_PRECISION,
        "assumed": any(p.need.assumed and p.need.cases and not p.need.whole_set for p in plans),
    }
    return TemplateResponse(request, "studies/dashboard/plan.html", context)


def study_page(
    request: HttpRequest, study: Study, template: str, context: dict[str, Any]
) -> TemplateResponse:
    frame = {
        **admin.site.each_context(request),
        "is_nav_sidebar_enabled": False,
        "subtitle": study.name,
    }
    return TemplateResponse(request, f"admin/diagnostics/{template}", frame | context)


@study_view(Role.ADJUDICATOR)
def case_replay(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    if not (verdicts := list(replays_of(access, case))):
        raise Http404
    read_discussion(access=access, case=case)
    note_reading(user=access.user, verdicts=verdicts)
    context = {"case": case, "verdicts": verdicts, "trace": load_record(case).trace}
    return TemplateResponse(request, "discussion/replay.html", context)


@study_view(Role.RESEARCHER)
def table_file(
    request: HttpRequest, access: Access, topic: str, key: str, suffix: str
) -> HttpResponse:
    findings = requested(request, access).findings
    sections = sections_of(findings, find_topic(topic), request.GET.get("section"))
    return table_download(request, access, sections, provenance_of(findings), key, suffix)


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
    wanted = request.GET.get("section"), key
    for section in sections:
        for table in section.tables:
            if (section.key, table.key) == wanted and suffix in table.formats:
                content = as_file(table, provenance.note(section), suffix)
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


def _attachment(content: bytes, name: str, media_type: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=name)
    return HttpResponse(content, media_type, headers={"Content-Disposition": disposition})
