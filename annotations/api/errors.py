"""The API's one error shape: `{"detail": "…", "fields": {"name": ["…"]}}`."""

from typing import Any

from django.http import Http404
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.response import Response
from rest_framework.settings import api_settings
from rest_framework.views import exception_handler

from annotations.core.errors import Conflict, Refused
from annotations.core.importing.files import storable
from annotations.models import Study, TraceSet


def error_response(exception: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(exception, Study.DoesNotExist | TraceSet.DoesNotExist):
        exception = Conflict("This has just been deleted.")
    if isinstance(exception, Refused):
        return Response({"detail": storable(str(exception)), "fields": {}}, exception.status)
    if isinstance(exception, Http404):
        exception = NotFound("This does not exist, or is in a study that you are not a member of.")
    response = exception_handler(exception, context)
    if response is None:
        return None
    if isinstance(exception, ValidationError) and isinstance(exception.detail, dict):
        fields = {storable(str(name)): _messages(each) for name, each in exception.detail.items()}
        general = fields.pop(api_settings.NON_FIELD_ERRORS_KEY, [])
        named = (f"{name}: {' '.join(errors)}" for name, errors in fields.items())
        response.data = {"detail": " ".join([*general, *named]), "fields": fields}
    else:
        response.data = {"detail": " ".join(_messages(response.data)), "fields": {}}
    return response


def _messages(errors: object) -> list[str]:
    if isinstance(errors, dict):
        errors = list(errors.values())
    if isinstance(errors, list):
        return [message for error in errors for message in _messages(error)]
    # A message may quote the input, and a lone surrogate cannot be sent as UTF-8.
    return [storable(str(errors))]
