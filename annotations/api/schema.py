"""How the OpenAPI schema is derived from the views."""

import re
from typing import Any

from django_filters import BaseCSVFilter, Filter
from drf_spectacular import openapi
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from rest_framework import serializers


class ErrorSerializer(serializers.Serializer[Any]):
    detail = serializers.CharField(help_text="What was wrong, for a person to read.")
    fields = serializers.DictField(  # type: ignore[assignment]
        child=serializers.ListField(child=serializers.CharField()),
        help_text="The same by field or parameter, where it can be placed.",
    )


class AutoSchema(openapi.AutoSchema):
    """A view's module is its tag, and the first sentence of its docstring its summary."""

    def get_tags(self) -> list[str]:
        return [type(self.view).__module__.rpartition(".")[2]]

    def get_operation_id(self) -> str:
        words = re.findall("[A-Z][a-z]*", type(self.view).__name__)
        return "_".join([self.method, *words]).lower()

    def get_summary(self) -> str:
        return self._sentences()[0].removesuffix(".")

    def get_description(self) -> str:  # type: ignore[override]
        return "".join(self._sentences()[1:])

    def get_override_parameters(self) -> list[Any]:
        filters = getattr(self.view, "filters", None)
        if filters is None or self.method != "GET":
            return []
        return [_parameter(name, each) for name, each in filters.base_filters.items()]

    def get_operation(self, *arguments: Any, **options: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*arguments, **options)
        if operation:
            refusal = OpenApiResponse(ErrorSerializer, "Refused. Nothing was changed.")
            error = self._get_response_for_code(refusal, "4XX")  # type: ignore[no-untyped-call]
            operation["responses"]["4XX"] = error
        return operation

    def _sentences(self) -> list[str]:
        return re.split(r"(?<=\.)\s+", super().get_description(), maxsplit=1)


def _parameter(name: str, described: Filter) -> OpenApiParameter:
    several = isinstance(described, BaseCSVFilter)
    return OpenApiParameter(
        name,
        description=described.extra.get("help_text") or described.label,
        enum=[value for value, _ in described.extra.get("choices", ())] or None,
        many=several or None,
        explode=False if several else None,
    )
