from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.views.decorators.http import require_safe

from annotations.core.labelling.agreement import confusions, overall_agreement, pair_agreements
from annotations.core.statistics.agreement import FEW_CASES
from annotations.forms.gold import SetForm
from annotations.models import Role
from annotations.selectors.agreement import (
    annotator_records,
    blind_labels,
    mark_agreements,
    model_labels,
)
from annotations.selectors.visibility import Access
from annotations.views.access import study_view

CONFUSIONS_SHOWN = 10
PAIRS_IN_VIEW = 10


@require_safe
@study_view(Role.RESEARCHER)
def agreement(request: HttpRequest, access: Access) -> TemplateResponse:
    form = SetForm(access.study, request.GET)
    trace_set = form.checked()["set"]
    blind = blind_labels(access.study, trace_set)
    overall, pairs = overall_agreement(blind), pair_agreements(blind)
    context = {
        "form": form,
        "trace_set": trace_set,
        "overall": overall,
        "few_cases": 0 < overall.cases < FEW_CASES,
        "pairs": pairs[:PAIRS_IN_VIEW],
        "more_pairs": pairs[PAIRS_IN_VIEW:],
        "confusions": confusions(blind)[:CONFUSIONS_SHOWN],
        "marks": mark_agreements(access.study, trace_set),
        "annotators": annotator_records(access.study, trace_set),
        "model_labels": model_labels(access.study, trace_set),
    }
    return TemplateResponse(request, "agreement/agreement.html", context)
