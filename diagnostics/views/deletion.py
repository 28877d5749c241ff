from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_http_methods

from annotations.core.errors import Conflict
from annotations.models import Role
from annotations.selectors.visibility import Access
from annotations.views.access import study_view
from diagnostics.forms.deletion import DeletionForm
from diagnostics.selectors.deletion import find_target
from diagnostics.services.deletion import delete, plan_deletion


@require_http_methods(["GET", "HEAD", "POST"])
@study_view(Role.RESEARCHER)
def deletion(request: HttpRequest, access: Access) -> HttpResponse:
    target = find_target(access.study, request.GET)
    try:
        plan = plan_deletion(target, access.user)
    except Conflict as conflict:
        messages.error(request, str(conflict))
        return redirect("imports", access.study.slug)
    form = DeletionForm(request.POST or None, plan)
    if form.is_valid():
        try:
            plan = delete(target=target, user=access.user, seen=form.cleaned_data["seen"])
        except Conflict as conflict:
            messages.error(request, str(conflict))
            return redirect(request.get_full_path())
        messages.success(request, " ".join([f"Deleted {plan.what}.", *plan.notes]))
        return redirect("home") if plan.whole_study else redirect("imports", access.study.slug)
    return TemplateResponse(request, "studies/delete.html", {"plan": plan, "form": form})
