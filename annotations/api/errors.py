"""The API's one error shape: `{"detail": "…", "fields": {"name": ["…"]}}`."""

from typing import Any

from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from annotations.core.errors import Refused


def error_response(exception: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(exception, Refused):
        return Response({"detail": str(exception), "fields": {}}, exception.status)
    response = exception_handler(exception, context)
    if response is None:
        return None
    if isinstance(exception, ValidationError) and isinstance(exception.detail, dict):
        fields = {name: _messages(errors) for name, errors in exception.detail.items()}
        detail = " ".join(f"{name}: {' '.join(errors)}" for name, errors in fields.items())
        response.data = {"detail": detail, "fields": fields}
    else:
        response.data = {"detail": " ".join(_messages(response.data)), "fields": {}}
    return response


def _messages(errors: object) -> list[str]:
    if isinstance(errors, dict):
        errors = list(errors.values())
    if isinstance(errors, list):
        return [message for error in errors for message in _messages(error)]
    return [str(errors)]
