from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from annotations.core.errors import Conflict
from annotations.models import Deletion, Role
from annotations.selectors.studies import deleted_studies
from annotations.selectors.visibility import Access, studies_of
from annotations.services.deletion.holding import purge
from annotations.services.deletion.plans import DeletionPlan
from annotations.views.access import signed_in, study_form
from diagnostics.models import Run
from diagnostics.services.deletion import delete, find_target, plan_deletion, undelete


class DeletionForm(forms.Form):
    seen = forms.IntegerField(widget=forms.HiddenInput)
    name = forms.CharField(required=False, widget=forms.TextInput({"autocomplete": "off"}))

    def __init__(self, data: Any, plan: DeletionPlan) -> None:
        super().__init__(data, initial={"seen": plan.extent})
        self.wanted = plan.name.strip()
        self.fields["name"].label = f"Type “{self.wanted}” to confirm"
        if not (plan.peoples_work or plan.counts["gold label"] or plan.whole_study):
            del self.fields["name"]

    def clean_name(self) -> str:
        if self.cleaned_data["name"] != self.wanted:
            raise forms.ValidationError("This is not its name, so nothing was deleted.")
        return self.wanted


@study_form(Role.RESEARCHER)
def deletion(request: HttpRequest, access: Access) -> HttpResponse:
    target = find_target(access.study, request.GET)
    back = reverse("imports", args=[access.study.slug])
    if isinstance(target, Run):
        back = f"{reverse('admin:diagnostics_run_changelist')}?study__id__exact={access.study.pk}"
    try:
        plan = plan_deletion(target, access.user)
    except Conflict as conflict:
        messages.error(request, str(conflict))
        return redirect(back)
    form = DeletionForm(request.POST or None, plan)
    if form.is_valid():
        try:
            plan = delete(target=target, user=access.user, seen=form.cleaned_data["seen"])
        except Conflict as conflict:
            messages.error(request, str(conflict))
            return redirect(request.get_full_path())
        messages.success(request, " ".join([f"Deleted {plan.what}.", *plan.notes]))
        return redirect("home" if plan.whole_study else back)
    return TemplateResponse(
        request, "studies/delete.html", {"plan": plan, "form": form, "back": back}
    )


@require_POST
def undelete_deletion(request: HttpRequest, deletion_id: int) -> HttpResponse:
    found, back = _own_deletion(request, deletion_id)
    try:
        messages.success(request, " ".join(undelete(deletion=found)))
    except Conflict as conflict:
        messages.error(request, str(conflict))
    return redirect(back)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def purge_deletion(request: HttpRequest, deletion_id: int) -> HttpResponse:
    found, back = _own_deletion(request, deletion_id)
    if not found.held_until:
        messages.error(request, f"The deletion of {found} has been taken back or purged already.")
    elif request.method == "POST":
        purge(Deletion.objects.filter(pk=found.pk))
        messages.success(request, f"Purged {found}.")
    else:
        return TemplateResponse(request, "studies/purge.html", {"deletion": found, "back": back})
    return redirect(back)


def _own_deletion(request: HttpRequest, key: int) -> tuple[Deletion, str]:
    """With the address of the page that lists it."""
    user, found = signed_in(request), get_object_or_404(Deletion, pk=key)
    if found in deleted_studies(user):
        return found, reverse("home")
    if found.study in studies_of(user, Role.RESEARCHER):
        return found, reverse("imports", args=[found.study_slug])
    raise Http404
