"""Uploading files, previewing them and following their import."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django_htmx.http import HttpResponseClientRefresh

from annotations.core.errors import Refused
from annotations.forms.imports import UploadForm, choices_form
from annotations.models import Role, Upload, Worker
from annotations.selectors.studies import imports_of
from annotations.selectors.visibility import Access
from annotations.services.imports.uploads import (
    discard_upload,
    receive_upload,
    renew_stale_preview,
    submit_upload,
)
from annotations.views.access import study_action, study_form, study_view
from annotations.views.paging import PAGE_SIZE, page_of

_AGAIN = "previewed_again"


@study_form(Role.RESEARCHER)
def imports(request: HttpRequest, access: Access) -> HttpResponseBase:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        return redirect(receive_upload(access=access, files=form.cleaned_data["chosen"]))
    deletions = access.study.deletions.select_related("deleted_by").order_by("-pk")
    waiting = access.study.uploads.exclude(state__in=[Upload.State.DONE, Upload.State.REFUSED])
    context = {
        "form": form,
        "uploads": waiting.select_related("job", "uploaded_by").order_by("-pk"),
        "page": page_of(request, imports_of(access.study).order_by("-pk")),
        "deletions": deletions[:PAGE_SIZE],
    }
    status = Refused.status if form.errors else 200
    return TemplateResponse(request, "imports/imports.html", context, status=status)


@study_form(Role.RESEARCHER)
def upload(request: HttpRequest, access: Access, token: UUID) -> HttpResponseBase:
    found = get_object_or_404(access.study.uploads.select_related("job"), token=token)
    form = choices_form(found, request.POST if request.method == "POST" else None)
    # A second click finds the upload under way, and is shown that.
    if form.is_bound and found.state != Upload.State.READY:
        return redirect(found)
    if form.is_valid():
        confirm, seen = "confirm" in request.POST, request.POST.get("version", "")
        importing = submit_upload(
            access=access, upload=found, choices=form.choices(), confirm=confirm, seen=seen
        )
        if confirm and not importing:
            request.session[_AGAIN] = token.hex
        return redirect(found)
    renew_stale_preview(upload=found)
    if not found.busy and request.session.pop(_AGAIN, "") == token.hex:
        messages.warning(
            request,
            "Nothing is imported yet, because the choices were not those of the preview. "
            "Read this one, then press Import.",
        )
    context = {"upload": found, "form": form, "worker_is_alive": Worker.living().exists()}
    status = Refused.status if form.errors else 200
    return TemplateResponse(request, "imports/upload.html", context, status=status)


@study_view(Role.RESEARCHER)
def upload_progress(request: HttpRequest, access: Access, token: UUID) -> HttpResponse:
    found = access.study.uploads.select_related("job").filter(token=token).first()
    if found is None or not found.busy:
        return HttpResponseClientRefresh()
    context = {"upload": found, "worker_is_alive": Worker.living().exists()}
    return TemplateResponse(request, "imports/progress.html", context)


@study_action(Role.RESEARCHER)
def discard(request: HttpRequest, access: Access, token: UUID) -> HttpResponseBase:
    discard_upload(access=access, upload=get_object_or_404(access.study.uploads, token=token))
    return redirect("imports", access.study.slug)
