from collections.abc import Collection

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from annotations.forms.studies import NewStudyForm
from annotations.models import Role, Study
from annotations.selectors.dashboard import overview, staffing
from annotations.selectors.deletions import deleted_studies
from annotations.selectors.disputes import undecidable_disputes
from annotations.selectors.team import own_studies
from annotations.selectors.throughput import FEWEST_TIMED, throughput
from annotations.selectors.visibility import (
    Access,
    is_researcher,
    may_create_study,
    require_study_creator,
)
from annotations.services.studies import create_study
from annotations.views.access import notice_as_researcher, signed_in, study_view


@never_cache
@require_safe
def home(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    studies = own_studies(user)
    may_create = may_create_study(user)
    if len(studies) == 1 and not may_create:
        return _to_work(studies[0].study, studies[0].roles)
    context = {"studies": studies, "may_create": may_create, "deletions": deleted_studies(user)}
    context["enters_admin"] = is_researcher(user)
    return TemplateResponse(request, "studies/home.html", context)


def new_study(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    require_study_creator(user)
    form = NewStudyForm(request.POST or None)
    if form.is_valid():
        return redirect(create_study(researcher=user, **form.cleaned_data))
    return TemplateResponse(request, "studies/new.html", {"form": form})


@require_safe
@study_view()
def dashboard(request: HttpRequest, access: Access) -> HttpResponse:
    if not access.researcher:
        return _to_work(access.study, access.roles)
    notice_as_researcher(access)
    study = access.study
    progress = overview(study)
    context = {
        "overview": progress,
        "staffing": staffing(study),
        "undecidable": progress.whole.disputed and undecidable_disputes(study),
        "throughput": throughput(study),
        "fewest_timed": FEWEST_TIMED,
    }
    return TemplateResponse(request, "studies/dashboard.html", context)


def _to_work(study: Study, roles: Collection[str]) -> HttpResponse:
    return redirect("label" if Role.ANNOTATOR in roles else "inbox", study.slug)
