"""Answers to requests that failed, wherever they did: in a view or in any middleware."""

import sys
from http import HTTPStatus

from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from memeval_site.operations.outages import outage_behind

RETRY_SECONDS = 5


def explain(request: HttpRequest, status: int, heading: str, reason: str) -> HttpResponse:
    """The reason in the form that its reader expects, without touching the database."""
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": reason, "fields": {}}, status=status)
    if "HX-Request" in request.headers:
        return HttpResponse(reason, "text/plain; charset=utf-8", status)
    page = render_to_string("refused.html", {"heading": heading, "reason": reason})
    return HttpResponse(page, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    # Django reports a session that could not be stored as the client's mistake.
    if outage := outage_behind(exception):
        return _unavailable(request, outage)
    if isinstance(exception, RequestDataTooBig):
        reason = "The request is larger than the server accepts."
        return explain(request, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "Too large", reason)
    if isinstance(exception, DisallowedHost):
        reason = "The server does not know this address. Its operator sets it in MEMEVAL_URL."
        return explain(request, HTTPStatus.BAD_REQUEST, "Unknown address", reason)
    reason = "The server could not read the request."
    return explain(request, HTTPStatus.BAD_REQUEST, "That could not be done", reason)


def server_error(request: HttpRequest) -> HttpResponse:
    if outage := outage_behind(sys.exception()):
        return _unavailable(request, outage)
    reason = "The server could not finish the request. Its log has the details."
    return explain(request, HTTPStatus.INTERNAL_SERVER_ERROR, "Something went wrong", reason)


def _unavailable(request: HttpRequest, outage: str) -> HttpResponse:
    reason = f"{outage} Earlier work is safe. If this lasts, tell whoever runs the server."
    response = explain(request, HTTPStatus.SERVICE_UNAVAILABLE, "Try again shortly", reason)
    response["Retry-After"] = RETRY_SECONDS
    return response
