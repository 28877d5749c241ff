"""What every request passes through, and the answers to those that fail anywhere."""

import logging
import sys
import time
from collections.abc import Callable
from http import HTTPStatus
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.db import DataError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.utils.encoding import escape_uri_path

from annotations.core.errors import Refused, for_browser
from annotations.core.importing.files.limits import size
from memeval_site.operations.outages import outage_behind

logger = logging.getLogger(__name__)

Handler = Callable[[HttpRequest], HttpResponse]

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
RETRY_SECONDS = 5
NO_ROUTE = "There is no such route. /api/docs/ lists them."
NUL = "The request holds a NUL character, which is not text. Remove it."


class ProxyMiddleware(MiddlewareMixin):
    """Believe what the HTTPS proxy says about the client, and nobody on the open internet."""

    def process_request(self, request: HttpRequest) -> None:
        meta = request.META
        # A peer with no address is on a Unix socket.
        peer = meta.get("REMOTE_ADDR", "")
        if settings.BEHIND_PROXY and not (_is_address(peer) and ip_address(peer).is_global):
            # The proxy adds the last entry. Those before it are the client's own claims.
            client = meta.get("HTTP_X_FORWARDED_FOR", "").rpartition(",")[2].strip()
            meta["REMOTE_ADDR"] = client if _is_address(client) else peer
        else:
            meta.pop("HTTP_X_FORWARDED_PROTO", None)


def _is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return True


def request_log(get_response: Handler) -> Handler:
    """A line for each request. A web server's own access log would give away secret links."""
    for name in ("django.request", "django.security.csrf"):
        logging.getLogger(name).addFilter(_hide_secret)

    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.monotonic()
        response = get_response(request)
        match = request.resolver_match
        if match and match.url_name != "healthz":
            path = f"/{match.route}" if "secret" in match.kwargs else escape_uri_path(request.path)
            client, status = request.META.get("REMOTE_ADDR"), response.status_code
            elapsed = (time.monotonic() - started) * 1000
            logger.info("%s %s %s %s %.0f ms", client, request.method, path, status, elapsed)
        return response

    return middleware


def _hide_secret(record: logging.LogRecord) -> bool:
    """Django logs the path of a request that failed, whose link is therefore still good."""
    match = getattr(getattr(record, "request", None), "resolver_match", None)
    if match and "secret" in match.kwargs:
        record.msg, record.args = record.getMessage().replace(match.kwargs["secret"], "…"), None
    return True


class ResponseMiddleware(MiddlewareMixin):
    """Adds the content policy, and gives the API's shape to errors that Django made pages of."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response.setdefault("Content-Security-Policy", POLICY)
        if not request.path_info.startswith("/api/"):
            return response
        status = response.status_code
        if status == HTTPStatus.MOVED_PERMANENTLY:
            # Sent on to the missing slash by a 301, a client would repeat a POST as a GET.
            response.status_code = HTTPStatus.PERMANENT_REDIRECT
        elif status >= HTTPStatus.BAD_REQUEST and response["Content-Type"] != "application/json":
            reason = NO_ROUTE if status == HTTPStatus.NOT_FOUND else f"{response.reason_phrase}."
            shaped = explain(request, reason)
            response.content, response["Content-Type"] = shaped.content, shaped["Content-Type"]
            response["Content-Length"] = len(shaped.content)
        return response


class RefusalMiddleware(MiddlewareMixin):
    """Turns away a request that no view could use, and shows a refusal that no view handled.

    It stands before the CSRF check, which would read the body, files and all.
    """

    def process_request(self, request: HttpRequest) -> None:
        if "\0" in (request.session.session_key or ""):
            request.session = type(request.session)()

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        if "\0" in request.path_info:
            return explain(request, NUL)
        # Django would take a body of no stated length, as gunicorn passes it on, to be empty.
        meta = request.META
        length = meta.get("CONTENT_LENGTH", "")
        if not length and "HTTP_TRANSFER_ENCODING" in meta and meta["wsgi.input"].read(1):
            reason = "Send the request with a Content-Length header, and not in chunks."
            return explain(request, reason, HTTPStatus.LENGTH_REQUIRED, "Length required")
        return _too_large(request, int(length)) if length.isdecimal() else None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        # Forms refuse a NUL by field. This is for a look-up that takes a parameter as it is.
        if isinstance(exception, DataError) and "NUL" in str(exception):
            return explain(request, NUL)
        if not isinstance(exception, Refused):
            return None
        reason = for_browser(str(exception))
        if "HX-Request" in request.headers:
            return explain(request, reason, exception.status)
        return render(request, "refused.html", {"reason": reason}, status=exception.status)


def _too_large(request: HttpRequest, length: int) -> HttpResponse | None:
    """Only somebody who is signed in may send a large request, and only as files."""
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    files = request.content_type == "multipart/form-data"
    # The API checks its token before it reads a body.
    if files and (request.path_info.startswith("/api/v1/") or request.user.is_authenticated):
        limit = settings.MAX_UPLOAD_BYTES
    if length <= limit:
        return None
    reason = f"The request is larger than the limit of {size(limit)}."
    if files and limit != settings.MAX_UPLOAD_BYTES:
        reason += " Sign in to upload files."
    return explain(request, reason, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "Too large")


def explain(
    request: HttpRequest, reason: str, status: int = HTTPStatus.BAD_REQUEST, heading: str = ""
) -> HttpResponse:
    """The reason in the form that its reader expects, without touching the database."""
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": reason, "fields": {}}, status=status)
    if "HX-Request" in request.headers:
        return HttpResponse(reason, "text/plain; charset=utf-8", status)
    page = render_to_string("refused.html", {"heading": heading, "reason": reason})
    return HttpResponse(page, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    # Django reports a session that could not be stored as the client's mistake.
    if outage_behind(exception):
        return server_error(request)
    if isinstance(exception, RequestDataTooBig):
        reason = "The request is larger than the server accepts."
        return explain(request, reason, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "Too large")
    if isinstance(exception, DisallowedHost):
        reason = "The server does not know this address. Its operator sets it in MEMEVAL_URL."
        return explain(request, reason, heading="Unknown address")
    return explain(request, "The server could not read the request.")


def server_error(request: HttpRequest) -> HttpResponse:
    if not (outage := outage_behind(sys.exception())):
        reason = "The server could not finish the request. Its log has the details."
        return explain(request, reason, HTTPStatus.INTERNAL_SERVER_ERROR, "Something went wrong")
    reason = f"{outage} Earlier work is safe. If this lasts, tell whoever runs the server."
    response = explain(request, reason, HTTPStatus.SERVICE_UNAVAILABLE, "Try again shortly")
    response["Retry-After"] = RETRY_SECONDS
    return response
