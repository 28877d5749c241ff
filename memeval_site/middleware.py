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


def trusted_proxy(get_response: Handler) -> Handler:
    """Believe what the HTTPS proxy says about the client, and nobody on the open internet."""

    def middleware(request: HttpRequest) -> HttpResponse:
        meta = request.META
        # A peer with no address is on a Unix socket.
        peer = meta.get("REMOTE_ADDR", "")
        if settings.BEHIND_PROXY and not (_is_address(peer) and ip_address(peer).is_global):
            # The proxy adds the last entry. Those before it are the client's own claims.
            client = meta.get("HTTP_X_FORWARDED_FOR", "").rpartition(",")[2].strip()
            meta["REMOTE_ADDR"] = client if _is_address(client) else peer
        else:
            meta.pop("HTTP_X_FORWARDED_PROTO", None)
        return get_response(request)

    return middleware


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


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


class RequestCheckMiddleware(MiddlewareMixin):
    """Turns away a request that no view could use.

    It stands before the CSRF check, which would read the body, files and all.
    """

    def process_request(self, request: HttpRequest) -> None:
        if "\0" in (request.session.session_key or ""):
            request.session = type(request.session)()

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        if "\0" in request.path_info:
            return self._refuse_nul(request)
        return self._unmeasured(request) or self._too_large(request)

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        """Forms refuse a NUL by field. This is for a look-up that takes a parameter as it is."""
        if isinstance(exception, DataError) and "NUL" in str(exception):
            return self._refuse_nul(request)
        return None

    def _unmeasured(self, request: HttpRequest) -> HttpResponse | None:
        """Django would take a body of no stated length, as gunicorn passes it on, to be empty."""
        meta = request.META
        chunked = "HTTP_TRANSFER_ENCODING" in meta and not meta.get("CONTENT_LENGTH")
        if chunked and meta["wsgi.input"].read(1):
            reason = "Send the request with a Content-Length header, and not in chunks."
            return explain(request, HTTPStatus.LENGTH_REQUIRED, "Length required", reason)
        return None

    def _refuse_nul(self, request: HttpRequest) -> HttpResponse:
        reason = "The request holds a NUL character, which is not text. Remove it."
        return explain(request, HTTPStatus.BAD_REQUEST, "That could not be done", reason)

    def _too_large(self, request: HttpRequest) -> HttpResponse | None:
        """Only somebody who is signed in may send a large request, and only as files."""
        length = request.META.get("CONTENT_LENGTH", "")
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        files = request.content_type == "multipart/form-data"
        # The API checks its token before it reads a body.
        if files and (request.path_info.startswith("/api/v1/") or request.user.is_authenticated):
            limit = settings.MAX_UPLOAD_BYTES
        if not length.isdecimal() or int(length) <= limit:
            return None
        reason = f"The request is larger than the limit of {size(limit)}."
        if files and limit != settings.MAX_UPLOAD_BYTES:
            reason += " Sign in to upload files."
        return explain(request, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "Too large", reason)


class RefusalMiddleware(MiddlewareMixin):
    """Shows a refusal that no view handled: as a page, or as bare text for a script to place."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, Refused):
            return None
        reason = for_browser(str(exception))
        if "HX-Request" in request.headers:
            return HttpResponse(reason, "text/plain; charset=utf-8", exception.status)
        return render(request, "refused.html", {"reason": reason}, status=exception.status)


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
