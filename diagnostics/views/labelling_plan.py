from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.views.decorators.http import require_safe

from annotations.models import Role
from annotations.selectors.visibility import Access
from annotations.views.access import study_view
from diagnostics.core.report.statistics.correction import DEFAULT_PRECISION
from diagnostics.selectors.labelling_plan import labelling_plan


@require_safe
@study_view(Role.RESEARCHER)
def plan(request: HttpRequest, access: Access) -> HttpResponse:
    """A part of the dashboard, fetched after it because it reads every verdict."""
    plans = labelling_plan(access.study)
    context = {
        "plans": plans,
        "points": DEFAULT_PRECISION,
        "assumed": any(p.assumed and p.cases and not p.whole_set for p in plans),
    }
    return TemplateResponse(request, "studies/dashboard/plan.html", context)
