from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from annotations.core.errors import Conflict
from annotations.forms.assessments import LabelForm, posted
from annotations.forms.own_labels import OwnLabelFilter
from annotations.models import Case, Label, Role
from annotations.selectors.guidelines import guideline_version
from annotations.selectors.own_labels import own_label, own_labels, undone_assessment
from annotations.selectors.practice import practice_left
from annotations.selectors.queue import freshly_held_case, next_claimable, progress, skipped_count
from annotations.selectors.visibility import Access, with_state
from annotations.services.labels import LabelledElsewhere, save_label, withdraw_label
from annotations.services.seats import claim_next_case, keep_seat, restore_skipped, skip_case
from annotations.views.access import case_or_404, study_view
from annotations.views.paging import page_of
from annotations.views.reading import CHOICES, aids_apply, go_to
from annotations.views.trace_html import render_trace


@require_safe
@study_view(Role.ANNOTATOR)
def label_next(request: HttpRequest, access: Access) -> HttpResponse:
    if not own_labels(access).exists() and practice_left(access).exists():
        return go_to(request, "practice", access.study.slug)
    # A reload then writes nothing, and so does not wait for other writers.
    if case := freshly_held_case(access):
        return _show(request, access, case)
    return _next_case(request, access)


@require_http_methods(["GET", "HEAD", "POST"])
@study_view(Role.ANNOTATOR)
def label_case(request: HttpRequest, access: Access, case_id: str) -> HttpResponse:
    case = case_or_404(access, case_id)
    if request.method != "POST":
        label = get_object_or_404(with_state(own_labels(access)), case=case)
        return _show(request, access, case, label=label)
    form = posted(LabelForm, request)
    try:
        save_label(
            access=access,
            case=case,
            assessment=form.assessment(),
            circumstances=form.circumstances(),
            seen_revision=form.cleaned_data["version"],
        )
    except LabelledElsewhere as error:
        headers = {"Label-Version": error.revision}
        return HttpResponse(str(error), "text/plain; charset=utf-8", error.status, headers=headers)
    return _go_on(request, access, saved=own_label(access, case))


@require_POST
@study_view(Role.ANNOTATOR)
def skip(request: HttpRequest, access: Access, case_id: str) -> HttpResponse:
    skip_case(access=access, case=case_or_404(access, case_id))
    return _go_on(request, access)


@require_POST
@study_view(Role.ANNOTATOR)
def undo(request: HttpRequest, access: Access, case_id: str) -> HttpResponse:
    withdraw_label(access=access, case=case_or_404(access, case_id))
    return _go_on(request, access)


@require_POST
@study_view(Role.ANNOTATOR)
def unskip(request: HttpRequest, access: Access) -> HttpResponse:
    restore_skipped(access=access)
    return _go_on(request, access)


@require_POST
@study_view(Role.ANNOTATOR)
def hold(request: HttpRequest, access: Access, case_id: str) -> HttpResponse:
    if not keep_seat(access=access, case=case_or_404(access, case_id)):
        raise Conflict("Your lease on this case has ended. You can save if a seat is still free.")
    return HttpResponse(status=204)


@require_POST
@study_view(Role.ANNOTATOR)
def read_ahead(request: HttpRequest, access: Access) -> HttpResponse:
    """Draw the likely next case, without claiming it, so that a save need not wait for that."""
    if case := next_claimable(access):
        render_trace(access, case)
    return HttpResponse(status=204)


@require_safe
@study_view(Role.ANNOTATOR)
def my_labels(request: HttpRequest, access: Access) -> HttpResponse:
    filters = OwnLabelFilter(request.GET, with_state(own_labels(access)))
    context = {
        "form": filters.form,
        "page": page_of(request, filters.qs),
        "progress": progress(access),
        "practice_left": practice_left(access).count(),
    }
    return TemplateResponse(request, "labelling/my_labels.html", context)


def _go_on(request: HttpRequest, access: Access, **context: Any) -> HttpResponse:
    if "HX-Request" not in request.headers:
        return redirect("label", access.study.slug)
    return _next_case(request, access, **context)


def _next_case(request: HttpRequest, access: Access, **context: Any) -> HttpResponse:
    if case := claim_next_case(access=access):
        return _show(request, access, case, **context)
    context["skipped"] = skipped_count(access)
    return _frame(request, access, "labelling/queue_empty.html", context)


def _show(
    request: HttpRequest, access: Access, case: Case, label: Label | None = None, **context: Any
) -> HttpResponse:
    given = label.assessment if label else undone_assessment(access, case)
    context |= CHOICES | {
        "case": case,
        "reading": render_trace(access, case, given),
        "given": given,
        "aids": aids_apply(access, case),
        "label": label,
        "guideline_version": guideline_version(access.study),
    }
    return _frame(request, access, "labelling/case.html", context)


def _frame(
    request: HttpRequest, access: Access, work: str, context: dict[str, Any]
) -> HttpResponse:
    label = context.get("label")
    context["progress"] = progress(access)
    context |= {"work": work, "previous": context.get("saved") or _previous(access, label)}
    # Undo is offered only for a label on show or just saved, so a stray key cannot reach far back.
    context["latest"] = label or context.get("saved")
    whole = "HX-Request" not in request.headers
    return TemplateResponse(request, "labelling/page.html" if whole else work, context)


def _previous(access: Access, label: Label | None) -> Label | None:
    earlier = own_labels(access)
    return (earlier.filter(revision__lt=label.revision_id) if label else earlier).first()
