from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse

from annotations.core.errors import Conflict
from annotations.forms.studies import SettingsForm, TraceSetForm
from annotations.models import Role
from annotations.selectors.visibility import Access
from annotations.services.labels_per_case import Reseating
from annotations.services.settings import change_settings, describe_trace_set
from annotations.views.access import study_view


@study_view(Role.RESEARCHER)
def settings(request: HttpRequest, access: Access) -> HttpResponse:
    form = SettingsForm(request.POST or None, access.study)
    if form.is_valid():
        try:
            moved = change_settings(access=access, **form.changes)
        except Conflict as conflict:
            form.add_error("labels_per_case", str(conflict))
            access.study.refresh_from_db()
        else:
            messages.success(request, "The settings are saved.")
            _announce(request, moved)
            return redirect("settings", access.study.slug)
    context = {"form": form, "sets": access.study.trace_sets.all()}
    return TemplateResponse(request, "studies/settings.html", context)


@study_view(Role.RESEARCHER)
def trace_set(request: HttpRequest, access: Access, set_id: int) -> HttpResponse:
    found = get_object_or_404(access.study.trace_sets, pk=set_id)
    form = TraceSetForm(request.POST or None, instance=found)
    if form.is_valid():
        describe_trace_set(access=access, name=found.name, **form.changes)
        messages.success(request, f"The description of {found} is saved.")
        return redirect("settings", access.study.slug)
    return TemplateResponse(request, "studies/trace_set.html", {"form": form, "set": found})


def _announce(request: HttpRequest, moved: Reseating) -> None:
    for tell, count, sentence in (
        (messages.warning, moved.gold_now_open, "gold case{s} now wait{verb_s} for another label"),
        (messages.info, moved.disputed_now_open, "dispute{s} now wait{verb_s} for another label"),
        (messages.info, moved.now_gold, "open case{s} became gold"),
        (messages.info, moved.now_disputed, "open case{s} became disputed"),
    ):
        if count:
            endings = {"s": pluralize(count), "verb_s": pluralize(count, "s,")}
            tell(request, f"{count:,} {sentence.format(**endings)}.")
