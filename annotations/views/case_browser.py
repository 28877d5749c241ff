from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse

from annotations.core.errors import Forbidden
from annotations.forms.case_filter import CaseFilter
from annotations.models import Role
from annotations.selectors.cases import listed_cases
from annotations.selectors.gold import gold_progress
from annotations.selectors.visibility import Access
from annotations.services.settings import mark_practice
from annotations.views.access import study_view
from annotations.views.paging import page_of


@study_view(Role.RESEARCHER, Role.ADJUDICATOR)
def cases(request: HttpRequest, access: Access) -> HttpResponse:
    if not access.browses_cases:
        raise Forbidden("This list shows labels. As you annotate too, find cases from your inbox.")
    if request.method == "POST":
        _mark_practice(request, access)
        return redirect(request.get_full_path())
    found = CaseFilter(request.GET, listed_cases(access.study), study=access.study)
    filtered = any(request.GET.get(parameter) for parameter in found.filters)
    total = gold_progress(access.study).total
    context = {
        "form": found.form,
        "page": page_of(request, found.qs),
        "filtered": filtered,
        "matching": found.qs.values("pk").count() if filtered else total,
        "total": total,
    }
    return TemplateResponse(request, "studies/cases.html", context)


def _mark_practice(request: HttpRequest, access: Access) -> None:
    chosen = {each for each in request.POST.getlist("case") if each.isalnum()}
    if not chosen:
        messages.warning(request, "Tick some cases first.")
        return
    practice = request.POST.get("practice") == "true"
    done = mark_practice(access=access, case_ids=chosen, practice=practice)
    counted = f"{done} case{pluralize(done)}"
    messages.success(
        request, f"Marked {counted} as practice." if practice else f"Unmarked {counted}."
    )
    if practice and done < len(chosen):
        messages.warning(request, f"Left out {len(chosen) - done} without gold.")
