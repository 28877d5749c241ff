from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.http.request import split_domain_port
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from annotations.core.errors import Conflict
from annotations.core.exporting.tables import FileFormat, csv_chunks
from annotations.forms.accounts import InvitationForm, MemberForm, TimeForm
from annotations.models import Role
from annotations.selectors.agreement import annotator_figures, rounds_of
from annotations.selectors.dashboard import hours_table
from annotations.selectors.exports import Export, ExportRequest
from annotations.selectors.links import open_invitations, reset_obstacle, unclaimed_accounts
from annotations.selectors.own_work import held_by_practice
from annotations.selectors.team import Member, blindness_warning, members, outside_annotators
from annotations.selectors.visibility import Access
from annotations.services.accounts import (
    INVITATION_DAYS,
    RESET_HOURS,
    invite,
    issue_password_reset,
    revoke_invitation,
)
from annotations.services.studies import change_roles, note_time
from annotations.views.access import study_action, study_form, study_view
from annotations.views.gold import download
from annotations.views.submissions import SecretResponse

LOOPBACK = {"localhost", "127.0.0.1", "[::1]"}


@study_form(Role.RESEARCHER)
def team(request: HttpRequest, access: Access) -> HttpResponse:
    form = InvitationForm(
        request.POST or None,
        initial={"roles": [Role.ANNOTATOR]},
        unclaimed=unclaimed_accounts(access),
    )
    if form.is_valid():
        secret = invite(access=access, **form.cleaned_data)
        link = _link(request, "invitation", secret) | {"days": INVITATION_DAYS}
        return SecretResponse(request, "studies/invitation_link.html", link | form.cleaned_data)
    context = {
        "members": members(access.study),
        "outsiders": outside_annotators(access.study),
        "invitations": open_invitations().filter(study=access.study).order_by("pk"),
        "form": form,
    }
    return TemplateResponse(request, "studies/team.html", context)


@study_action(Role.RESEARCHER)
def revoke(request: HttpRequest, access: Access, invitation_id: int) -> HttpResponse:
    revoke_invitation(access=access, invitation_id=invitation_id)
    messages.success(request, "The invitation is revoked.")
    return redirect("team", access.study.slug)


@study_form(Role.RESEARCHER)
def member(request: HttpRequest, access: Access, user_id: int) -> HttpResponse:
    person = _member_or_404(access, user_id)
    theirs = Access(person.user, access.study)
    form = MemberForm(request.POST or None, person.roles, theirs)
    removing = "remove" in request.POST
    if removing or form.is_valid():
        given = {"roles": []} if removing else form.cleaned_data
        browsed = theirs.browses_cases
        try:
            change_roles(access=access, user=person.user, **given)
        except Conflict as conflict:
            messages.error(request, str(conflict))
            return redirect(request.path)
        _announce(request, Access(person.user, access.study), given["roles"], browsed)
        still_runs_it = Access(access.user, access.study).researcher
        return redirect("team", access.study.slug) if still_runs_it else redirect("home")
    context = {
        "member": person,
        "form": form,
        "practice": theirs.annotator and held_by_practice(theirs),
        "reset_obstacle": reset_obstacle(issuer=access.user, user=person.user),
    }
    page = "remove_member" if "remove" in request.GET else "member"
    return TemplateResponse(request, f"studies/{page}.html", context)


@study_action(Role.RESEARCHER)
def reset_link(request: HttpRequest, access: Access, user_id: int) -> HttpResponse:
    person = _member_or_404(access, user_id)
    secret = issue_password_reset(issuer=access.user, user=person.user)
    context = _link(request, "password-reset", secret) | {"member": person, "hours": RESET_HOURS}
    return SecretResponse(request, "studies/reset_link.html", context)


@study_view(Role.RESEARCHER)
def hours(request: HttpRequest, access: Access) -> HttpResponseBase:
    export = Export(FileFormat.CSV, csv_chunks(hours_table(access.study)))
    return download(ExportRequest(access.study, "hours"), export, for_excel=True)


@study_action()
def time_spent(request: HttpRequest, access: Access) -> HttpResponse:
    if (form := TimeForm(request.POST)).is_valid():
        note_time(access=access, **form.cleaned_data)
    return HttpResponse(status=400 if form.errors else 204)


def _announce(request: HttpRequest, theirs: Access, roles: list[Role], browsed: bool) -> None:
    user = theirs.user
    if roles:
        messages.success(request, f"Saved. {user} is now {' and '.join(roles)}.")
    else:
        messages.success(request, f"{user} has left {theirs.study}. Their labels stay.")
    if warning := blindness_warning(theirs):
        messages.warning(request, warning)
    elif browsed and theirs.annotator:
        messages.warning(
            request, f"{user} could read others' labels until now, so may not be blind to them."
        )


def _member_or_404(access: Access, user_id: int) -> Member:
    for each in members(access.study):
        if each.user.pk == user_id:
            return each
    raise Http404


def _link(request: HttpRequest, route: str, secret: str) -> dict[str, object]:
    host, _ = split_domain_port(request.get_host())
    url = request.build_absolute_uri(reverse(route, args=[secret]))
    return {"secret": url, "local": host in LOOPBACK}


@study_view(Role.RESEARCHER)
def annotators(request: HttpRequest, access: Access) -> HttpResponse:
    people = list(annotator_figures(access.study, rounds := rounds_of(access.study)))
    context = {"annotators": people, "model_labels": sum(each.model_labels for each in rounds)}
    return TemplateResponse(request, "agreement/annotators.html", context)
