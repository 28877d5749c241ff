"""A form that is sent twice, by a double click or a reload, acts once."""

from contextlib import suppress
from hashlib import sha256
from time import monotonic, sleep
from typing import Any

from django.contrib import messages
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme

from annotations.models import Submission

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
        while True:
            first, is_new = Submission.objects.get_or_create(digest=digest)
            if is_new:
                request.META[TOKEN] = digest
                return None
            if first.location:
                return redirect(first.location)
            if first.finished or monotonic() > deadline:
                return _already_sent(request, finished=first.finished)
            sleep(0.05)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if digest := request.META.get(TOKEN):
            submission = Submission.objects.filter(digest=digest)
            if "Location" in response or isinstance(response, SecretResponse):
                submission.update(finished=True, location=response.get("Location") or "")
            else:
                # It changed nothing, and so may be sent again. The database may be what failed.
                with suppress(DatabaseError):
                    submission.delete()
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
