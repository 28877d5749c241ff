"""A form that is sent twice, by a double click or a reload, acts once."""

from hashlib import sha256
from time import monotonic, sleep
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme

from annotations.services.submissions import begin_submission, end_submission, forget_submission

TOKEN = "form_token"
LONGEST_WAIT_SECONDS = 30


class SecretResponse(TemplateResponse):
    """A page that reports a change without a redirect, because it can be shown only once."""


class SubmitOnceMiddleware(MiddlewareMixin):
    """For forms with `{% form_tokens %}`. A repeat is the same copy, with the same values."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        if request.method != "POST" or request.path_info.startswith("/api/"):
            return None
        if TOKEN not in request.POST or not request.user.is_authenticated:
            return None
        files = [(file.name, file.size) for _, each in request.FILES.lists() for file in each]
        sent = (request.user.pk, request.get_full_path(), list(request.POST.lists()), files)
        digest = sha256(ascii(sent).encode()).hexdigest()
        deadline = monotonic() + LONGEST_WAIT_SECONDS
        while first := begin_submission(digest):
            if first.location:
                return redirect(first.location)
            if first.finished or monotonic() > deadline:
                return _already_sent(request, finished=first.finished)
            sleep(0.05)
        request.META[TOKEN] = digest
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if digest := request.META.get(TOKEN):
            if "Location" in response or isinstance(response, SecretResponse):
                end_submission(digest, response.get("Location") or "")
            else:
                forget_submission(digest)
        return response


def _already_sent(request: HttpRequest, *, finished: bool) -> HttpResponse:
    messages.warning(
        request,
        "That was done already, and its link or token is shown only once. If you did not copy it, "
        "make a new one."
        if finished
        else "That was sent already, and is still being worked on.",
    )
    back = request.headers.get("Referer", "")
    return redirect(back if url_has_allowed_host_and_scheme(back, request.get_host()) else "home")
