"""The home page, and a study's dashboard, case browser, settings and guideline."""

from collections import Counter

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from annotations.core.batches import by_key
from annotations.core.errors import Conflict, Forbidden, Refused
from annotations.core.labelling.guideline import read_tags
from annotations.core.taxonomy import Stage
from annotations.forms.filters import CaseFilter
from annotations.forms.studies import GuidelineForm, NewStudyForm, SettingsForm, TraceSetForm
from annotations.models import Role
from annotations.selectors import visibility
from annotations.selectors.agreement import Evidence
from annotations.selectors.cases import listed_cases
from annotations.selectors.dashboard import FEWEST_TIMED, Overview, Throughput, staffing
from annotations.selectors.disputes import undecidable_disputes
from annotations.selectors.gold import gold_progress
from annotations.selectors.studies import deleted_studies
from annotations.selectors.team import waiting_annotators
from annotations.selectors.visibility import Access
from annotations.services.settings import change_settings, describe_trace_set, mark_practice
from annotations.services.studies import create_study, revise_guideline
from annotations.views.access import admit, signed_in, study_form, study_view
from annotations.views.paging import page_of
from annotations.views.reading import MARKS


@never_cache
@require_safe
def home(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    studies = [Access(user, study) for study in visibility.studies_of(user)]
    may_create = visibility.may_create_study(user)
    if len(studies) == 1 and not may_create:
        return _to_work(studies[0])
    context = {"studies": studies, "may_create": may_create, "deletions": deleted_studies(user)}
    context["enters_admin"] = visibility.is_researcher(user)
    return TemplateResponse(request, "studies/home.html", context)


def new_study(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    visibility.require_study_creator(user)
    form = NewStudyForm(request.POST or None)
    if form.is_valid():
        return redirect(create_study(researcher=user, **form.cleaned_data))
    return TemplateResponse(request, "studies/new.html", {"form": form})


@study_view()
def dashboard(request: HttpRequest, access: Access) -> HttpResponse:
    if not access.researcher:
        return _to_work(access)
    study = admit(access, (Role.RESEARCHER,)).study
    progress = Overview(study)
    context = {
        "overview": progress,
        "concerns": Evidence(study).concerns,
        "staffing": staffing(study),
        "waiting": waiting_annotators(study),
        "undecidable": progress.whole.disputed and undecidable_disputes(study),
        "throughput": Throughput(study),
        "fewest_timed": FEWEST_TIMED,
    }
    return TemplateResponse(request, "studies/dashboard.html", context)


def _to_work(access: Access) -> HttpResponse:
    return redirect("label" if access.annotator else "inbox", access.study.slug)


@study_form(Role.RESEARCHER, Role.ADJUDICATOR)
def cases(request: HttpRequest, access: Access) -> HttpResponse:
    if not access.browses_cases:
        raise Forbidden("This list shows labels. As you annotate too, find cases from your inbox.")
    if request.method == "POST":
        _mark_practice(request, access)
        return redirect(request.get_full_path())
    listed = listed_cases(access.study).exclude(visibility.reviews(access.user.pk))
    found = CaseFilter(request.GET, listed, study=access.study)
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


@study_form(Role.RESEARCHER)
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


@study_form(Role.RESEARCHER)
def trace_set(request: HttpRequest, access: Access, set_id: int) -> HttpResponse:
    found = get_object_or_404(access.study.trace_sets, pk=set_id)
    form = TraceSetForm(request.POST or None, instance=found)
    if form.is_valid():
        describe_trace_set(access=access, name=found.name, **form.changes)
        messages.success(request, f"The description of {found} is saved.")
        return redirect("settings", access.study.slug)
    return TemplateResponse(request, "studies/trace_set.html", {"form": form, "set": found})


def _announce(request: HttpRequest, moved: Counter[str]) -> None:
    for tell, move, sentence in (
        (messages.warning, "gold to open", "gold case{s} now wait{verb_s} for another label"),
        (messages.info, "disputed to open", "dispute{s} now wait{verb_s} for another label"),
        (messages.info, "open to gold", "open case{s} became gold"),
        (messages.info, "open to disputed", "open case{s} became disputed"),
    ):
        if count := moved[move]:
            endings = {"s": pluralize(count), "verb_s": pluralize(count, "s,")}
            tell(request, f"{count:,} {sentence.format(**endings)}.")


@study_view()
def guideline(request: HttpRequest, access: Access, version: int | None = None) -> HttpResponse:
    versions = access.study.guidelines.select_related("author").order_by("-version")
    shown = versions[0] if version is None else get_object_or_404(versions, version=version)
    text, precedents = shown.text, visibility.visible_precedents(access)
    lessons = by_key((each.outcome, each.precedent) for each in precedents)
    outcomes = sorted(text.outcomes.items())
    entries = by_key((each.stage, (each, guidance, lessons[each])) for each, guidance in outcomes)
    context = {
        **MARKS,
        "guideline": shown,
        "versions": versions.defer("content"),
        "steps": filter(str.strip, text.decision_path.splitlines()),
        "rules": filter(str.strip, text.rules.splitlines()),
        "tags": read_tags(text.tags),
        "sections": [(stage, entries[stage]) for stage in (*Stage, None)],
    }
    name = "text" if "HX-Request" in request.headers else "page"
    return TemplateResponse(request, f"guideline/{name}.html", context)


@study_form(Role.RESEARCHER)
def edit_guideline(request: HttpRequest, access: Access) -> HttpResponse:
    latest = access.study.guidelines.latest()
    form = GuidelineForm(request.POST or None, guideline=latest)
    if form.is_valid():
        try:
            saved = revise_guideline(
                access=access, text=form.text(), based_on=form.cleaned_data["based_on"]
            )
        except Refused as error:
            form.add_error(None, str(error))
            form.data = {**request.POST.dict(), "based_on": latest.version, "seen": ""}
        else:
            messages.success(request, f"The guideline is at version {saved.version}.")
            return redirect("guideline", access.study.slug)
    return TemplateResponse(request, "guideline/edit.html", {"form": form})
