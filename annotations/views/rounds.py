"""Agreement by round, opening the next round, and setting labels aside."""

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse

from annotations.core.errors import Refused
from annotations.core.labelling.agreement import confusions, pair_agreements
from annotations.core.statistics.agreement import FEW_CASES
from annotations.forms.filters import CaseFilter
from annotations.forms.gold import RoundForm, SetAsideForm, SetForm
from annotations.models import Role
from annotations.selectors.agreement import mark_agreements, rounds_of
from annotations.selectors.studies import labels_set_aside
from annotations.selectors.visibility import Access
from annotations.services.rounds import RELABEL, open_round, restore_labels, set_aside
from annotations.views.access import study_action, study_form, study_view

CONFUSIONS_SHOWN = 10
PAIRS_IN_VIEW = 10


@study_view(Role.RESEARCHER)
def agreement(request: HttpRequest, access: Access) -> TemplateResponse:
    form = SetForm(access.study, request.GET)
    trace_set = form.checked()["set"]
    rounds = rounds_of(access.study, trace_set)
    asked = [each for each in rounds if each.name == request.GET.get("round")]
    shown = (asked or [each for each in rounds if each.cases] or rounds)[-1]
    overall, pairs = shown.agreement, pair_agreements(shown.blind)
    guidance = access.study.guidelines.latest().text.outcomes
    context = {
        "form": form,
        "trace_set": trace_set,
        "overall": overall,
        "few_cases": 0 < overall.cases < FEW_CASES,
        "pairs": pairs[:PAIRS_IN_VIEW],
        "more_pairs": pairs[PAIRS_IN_VIEW:],
        "rounds": rounds,
        "round": shown,
        "confusions": [
            (one, other, cases, {each: guidance[each].boundary for each in (one, other)})
            for one, other, cases in confusions(shown.blind)[:CONFUSIONS_SHOWN]
        ],
        "marks": mark_agreements(shown),
    }
    return TemplateResponse(request, "agreement/agreement.html", context)


@study_form(Role.RESEARCHER)
def new_round(request: HttpRequest, access: Access) -> HttpResponse:
    """The case browser posts its ticked cases here, with its filters in the address."""
    study, preview = access.study, None
    ticked = [each for each in request.POST.getlist("case") if each.isalnum()]
    found = CaseFilter(request.GET, study.cases.all(), study=study).qs
    choices = RELABEL | {"chosen": Q(public_id__in=ticked) if ticked else Q(pk__in=found)}
    sent = request.POST if "name" in request.POST else None
    form = RoundForm(sent, chosen=bool(ticked) or any(request.GET.values()))
    if form.is_valid() and "change" not in request.POST:
        asked, confirmed = form.cleaned_data, "confirm" in request.POST
        asked["relabel"] = choices[asked["relabel"]]
        try:
            preview = open_round(study=study, dry_run=not confirmed, **asked)
        except Refused as error:
            form.add_error(None, str(error))
        if preview and confirmed:
            messages.success(request, f"The round “{study.round_name}” is open. {preview}")
            return redirect(study)
    context = {"form": form, "ticked": ticked, "preview": preview}
    return TemplateResponse(request, "rounds/new.html", context)


@study_form(Role.RESEARCHER)
def set_labels_aside(request: HttpRequest, access: Access) -> HttpResponse:
    form = SetAsideForm(access.study, request.POST or None, initial=request.GET.dict())
    if form.is_valid():
        try:
            count = set_aside(access=access, **form.cleaned_data)
            messages.success(request, f"Labels set aside: {count:,}.")
            return redirect("set-aside", access.study.slug)
        except Refused as error:
            form.add_error(None, str(error))
    context = {"form": form, "earlier": labels_set_aside(access.study)}
    return TemplateResponse(request, "rounds/set_aside.html", context)


@study_action(Role.RESEARCHER)
def restore(request: HttpRequest, access: Access, aside_id: int) -> HttpResponse:
    aside = get_object_or_404(access.study.set_aside, pk=aside_id)
    messages.success(request, f"Labels brought back: {restore_labels(access=access, aside=aside)}.")
    if labels_set_aside(access.study).filter(pk=aside_id).exists():
        messages.warning(request, "The rest stay aside, because others have taken their seats.")
    return redirect("set-aside", access.study.slug)
