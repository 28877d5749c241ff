from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_safe

from annotations.core.errors import Conflict
from annotations.core.taxonomy import Stage
from annotations.forms.studies import GuidelineForm
from annotations.models import Role
from annotations.selectors.visibility import Access, visible_precedents
from annotations.services.studies import revise_guideline
from annotations.views.access import study_view
from annotations.views.reading import MARKS


@require_safe
@study_view()
def guideline(request: HttpRequest, access: Access, version: int | None = None) -> HttpResponse:
    versions = access.study.guidelines.select_related("author").order_by("-version")
    shown = versions[0] if version is None else get_object_or_404(versions, version=version)
    text, precedents = shown.text, list(visible_precedents(access))
    context = {
        **MARKS,
        "guideline": shown,
        "versions": versions.defer("content"),
        "steps": filter(str.strip, text.decision_path.splitlines()),
        "rules": filter(str.strip, text.rules.splitlines()),
        "sections": [
            (
                stage,
                [
                    (outcome, guidance, [p.precedent for p in precedents if p.outcome == outcome])
                    for outcome, guidance in sorted(text.outcomes.items())
                    if outcome.stage is stage
                ],
            )
            for stage in (*Stage, None)
        ],
    }
    name = "text" if "HX-Request" in request.headers else "page"
    return TemplateResponse(request, f"guideline/{name}.html", context)


@study_view(Role.RESEARCHER)
def edit_guideline(request: HttpRequest, access: Access) -> HttpResponse:
    latest = access.study.guidelines.latest()
    form = GuidelineForm(request.POST or None, guideline=latest)
    if form.is_valid():
        try:
            saved = revise_guideline(
                access=access, text=form.text(), based_on=form.cleaned_data["based_on"]
            )
        except Conflict as error:
            form.add_error(None, str(error))
            form.data = {**request.POST.dict(), "based_on": latest.version, "seen": ""}
        else:
            messages.success(request, f"The guideline is at version {saved.version}.")
            return redirect("guideline", access.study.slug)
    return TemplateResponse(request, "guideline/edit.html", {"form": form})
