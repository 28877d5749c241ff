from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.views.decorators.http import require_safe

from annotations.models import Case, Role
from annotations.selectors.records import load_record
from annotations.selectors.visibility import Access
from annotations.services.discussion import read_discussion
from annotations.views.access import study_view
from diagnostics.selectors.verdicts import replays_of
from diagnostics.services.verdicts import note_reading


@require_safe
@study_view(Role.ADJUDICATOR)
def case_replay(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    if not (verdicts := list(replays_of(access, case))):
        raise Http404
    read_discussion(access=access, case=case)
    note_reading(user=access.user, verdicts=verdicts)
    context = {"case": case, "verdicts": verdicts, "trace": load_record(case).trace}
    return TemplateResponse(request, "discussion/replay.html", context)
