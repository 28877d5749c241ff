from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_http_methods, require_safe

from annotations.core.taxonomy import Outcome
from annotations.forms.assessments import AssessmentForm, posted
from annotations.models import Case, Role
from annotations.selectors.decisions import standing_decision
from annotations.selectors.practice import practice_labels, practice_left
from annotations.selectors.visibility import Access
from annotations.services.practice import practise
from annotations.views.access import case_or_404, study_view
from annotations.views.reading import TraceContext, go_to


@require_safe
@study_view(Role.ANNOTATOR)
def practice_next(request: HttpRequest, access: Access) -> HttpResponse:
    case = practice_left(access).first()
    return _page(request, access, case) if case else redirect("label", access.study.slug)


@require_http_methods(["GET", "HEAD", "POST"])
@study_view(Role.ANNOTATOR)
def practice_case(request: HttpRequest, access: Access, case_id: str) -> HttpResponse:
    case = case_or_404(access, case_id)
    if request.method == "POST":
        outcome = posted(AssessmentForm, request).assessment().outcome
        practise(access=access, case=case, outcome=outcome)
        return go_to(request, "practice-case", access.study.slug, case_id)
    attempt = get_object_or_404(practice_labels(access), case=case)
    guidance = access.study.guidelines.latest().text.outcomes
    decision = standing_decision(case)
    return _page(
        request,
        access,
        case,
        attempt=attempt,
        gold_guidance=guidance[Outcome(attempt.gold_outcome)],
        own_guidance=guidance[Outcome(attempt.outcome)],
        rationale=decision and decision.outcome == attempt.gold_outcome and decision.rationale,
    )


def _page(request: HttpRequest, access: Access, case: Case, **context: object) -> HttpResponse:
    attempts = list(practice_labels(access))
    context |= TraceContext.of(access, case).context() | {
        "tried": len(attempts),
        "matched": sum(attempt.outcome == attempt.gold_outcome for attempt in attempts),
        "total": len(attempts) + practice_left(access).count(),
    }
    return TemplateResponse(request, "labelling/practice.html", context)
