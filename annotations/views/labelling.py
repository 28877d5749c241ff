"""An annotator's pages: the queue, My labels and practice."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse

from annotations.core.errors import Conflict
from annotations.core.taxonomy import Outcome
from annotations.forms.assessments import AssessmentForm, LabelForm
from annotations.forms.filters import OwnLabelFilter
from annotations.models import Case, Label, Role, Skip
from annotations.selectors import own_work, queue
from annotations.selectors.dialogues import cited_from_store
from annotations.selectors.disputes import standing_decision
from annotations.selectors.studies import guideline_changes
from annotations.selectors.visibility import Access, with_state
from annotations.services.labels import LabelledElsewhere, practise, save_label, undo_label
from annotations.services.seats import claim_next_case, keep_seat, restore_skipped, skip_case
from annotations.services.studies import note_guideline_read
from annotations.views.access import study_action, study_form, study_view
from annotations.views.paging import page_of
from annotations.views.reading import CHOICES, TraceContext, aids_apply, render_trace


@study_view(Role.ANNOTATOR)
def label_next(request: HttpRequest, access: Access) -> HttpResponse:
    if not own_work.labels(access).exists() and own_work.practice_left(access).exists():
        return redirect("practice", access.study.slug)
    # A reload then writes nothing, and so does not wait for other writers.
    if case := queue.freshly_held_case(access):
        return _show(request, access, case)
    return _next_case(request, access)


@study_form(Role.ANNOTATOR)
def label_case(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    if request.method != "POST":
        if label := own_work.label_on(access, case):
            return _show(request, access, case, label=label)
        if skipped := own_work.skipped_cases(access).filter(case=case).first():
            free = queue.has_free_seat(access, case)
            return _show(request, access, case, skip=skipped, seat_is_free=free)
        if Skip.objects.filter(case=case, user=access.user).exists():
            messages.info(request, "The case that you skipped needs no label from you any more.")
            return redirect("my-labels", access.study.slug)
        raise Http404
    form = LabelForm(request.POST)
    try:
        stored = save_label(access=access, case=case, **form.statement())
    except LabelledElsewhere as error:
        headers = {"Label-Version": error.revision}
        return HttpResponse(str(error), "text/plain; charset=utf-8", error.status, headers=headers)
    unchanged = stored.revision_id == form.cleaned_data["version"]
    return _go_on(request, access, saved=own_work.label_on(access, case), unchanged=unchanged)


@study_action(Role.ANNOTATOR)
def skip(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    skip_case(access=access, case=case)
    return _go_on(request, access)


@study_action(Role.ANNOTATOR)
def undo(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    seen, undone = request.GET.get("version", ""), own_work.label_on(access, case)
    version = int(seen) if seen.isdecimal() else None
    if not undo_label(access=access, case=case, seen_version=version):
        return _go_on(request, access)
    if "HX-Request" not in request.headers:
        return redirect("label-case", access.study.slug, case.public_id)
    return _show(request, access, case, label=own_work.label_on(access, case), restored=undone)


@study_action(Role.ANNOTATOR)
def unskip(request: HttpRequest, access: Access) -> HttpResponse:
    restore_skipped(access=access)
    return _go_on(request, access)


@study_action(Role.ANNOTATOR)
def guideline_read(request: HttpRequest, access: Access, version: int) -> HttpResponse:
    note_guideline_read(access=access, version=version)
    return _go_on(request, Access(access.user, access.study))


@study_action(Role.ANNOTATOR)
def hold(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    if not keep_seat(access=access, case=case):
        raise Conflict("Your lease on this case has ended. You can save if a seat is still free.")
    return HttpResponse(status=204)


@study_action(Role.ANNOTATOR)
def read_ahead(request: HttpRequest, access: Access) -> HttpResponse:
    """Draw the likely next case into the cache, without claiming it, so that a save is quick."""
    check = queue.due_check(access, ahead=1)
    if case := check.case if check else queue.next_claimable(access):
        render_trace(access, case)
    return HttpResponse(status=204)


@study_view(Role.ANNOTATOR)
def my_labels(request: HttpRequest, access: Access) -> HttpResponse:
    filters = OwnLabelFilter(request.GET, with_state(own_work.labels(access)))
    context = {
        "form": filters.form,
        "page": page_of(request, filters.qs),
        "progress": queue.progress(access),
        "practice_left": own_work.practice_left(access).count(),
        "skipped": page_of(request, own_work.skipped_cases(access), "skipped_page"),
    }
    return TemplateResponse(request, "labelling/my_labels.html", context)


def _go_on(request: HttpRequest, access: Access, **context: Any) -> HttpResponse:
    if "HX-Request" not in request.headers:
        return redirect("label", access.study.slug)
    return _next_case(request, access, **context)


def _next_case(request: HttpRequest, access: Access, **context: Any) -> HttpResponse:
    if result := own_work.held_by_practice(access):
        if result.left:
            return redirect("practice", access.study.slug)
        return _frame(request, access, "labelling/practice_review.html", {"result": result})
    if case := claim_next_case(access=access):
        return _show(request, access, case, **context)
    context["skipped"] = own_work.skipped_cases(access).count()
    return _frame(request, access, "labelling/queue_empty.html", context)


def _show(
    request: HttpRequest, access: Access, case: Case, label: Label | None = None, **context: Any
) -> HttpResponse:
    context["guideline_version"], context["tags"] = max(access.guideline_tags.items())
    known = access.terms.guideline_read
    if known and not label and (changes := guideline_changes(access.study, known)):
        context["changes"] = changes
        return _frame(request, access, "labelling/guideline_changes.html", context)
    history = own_work.entries(access, case)
    earlier = [each for each in history if each.kind in own_work.SAVES]
    given = label.assessment if label else earlier[-1].assessment if earlier else None
    context |= CHOICES | {
        "case": case,
        "reading": render_trace(access, case, given),
        "given": given,
        "aids": aids_apply(access, case),
        "label": label,
        "draft_basis": history[-1].pk if history else 0,
        "cited": cited_from_store(case, given.citations if given else ()),
    }
    return _frame(request, access, "labelling/case.html", context)


def _frame(
    request: HttpRequest, access: Access, work: str, context: dict[str, Any]
) -> HttpResponse:
    label, saved, skip = (context.get(name) for name in ("label", "saved", "skip"))
    shown_at = label.revision.created_at if label else skip.created_at if skip else None
    context |= {
        "work": work,
        "progress": queue.progress(access),
        "previous": saved.case if saved else own_work.previous_case(access, shown_at),
    }
    # Undo is offered only for a label on show or just saved, so a stray key cannot reach far back.
    context["latest"] = None if context.get("unchanged") else label or saved
    whole = "HX-Request" not in request.headers
    return TemplateResponse(request, "labelling/page.html" if whole else work, context)


@study_view(Role.ANNOTATOR)
def practice_next(request: HttpRequest, access: Access) -> HttpResponse:
    case = own_work.practice_left(access).first()
    return _page(request, access, case) if case else redirect("label", access.study.slug)


@study_form(Role.ANNOTATOR)
def practice_case(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    if request.method == "POST":
        outcome = AssessmentForm(request.POST).assessment().outcome
        practise(access=access, case=case, outcome=outcome)
        return redirect("practice-case", access.study.slug, case.public_id)
    attempt = get_object_or_404(own_work.practice_labels(access), case=case)
    guidance = access.study.guidelines.latest().text.outcomes
    decision = standing_decision(case)
    feedback = {
        "gold_guidance": guidance[Outcome(attempt.gold_outcome)],
        "own_guidance": guidance[Outcome(attempt.outcome)],
        "rationale": decision and decision.outcome == attempt.gold_outcome and decision.rationale,
    }
    return _page(request, access, case, attempt=attempt, **feedback)


def _page(request: HttpRequest, access: Access, case: Case, **context: object) -> HttpResponse:
    held, trace = own_work.held_by_practice(access), TraceContext(access, case).context()
    context |= trace | {"held": held, "result": held or own_work.PracticeResult(access)}
    return TemplateResponse(request, "labelling/practice.html", context)
