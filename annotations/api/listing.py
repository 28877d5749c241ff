"""Lists that are never counted, so that the first page costs the same at any length."""

from collections.abc import Iterable
from typing import Any, ClassVar

from django.db.models import QuerySet
from django_filters import FilterSet
from rest_framework import serializers
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotations.api.inputs import JSONParser, refuse_unknown, valid
from annotations.models import Role
from annotations.views.access import study_access

PAGE_SIZE = 100
MAX_PAGE_SIZE = 1000
LONGEST_KEY = 18


class Pages(CursorPagination):
    page_size = PAGE_SIZE
    page_size_query_param = "page_size"
    page_size_query_description = f"From 1 to {MAX_PAGE_SIZE}; by default {PAGE_SIZE}."
    cursor_query_description = "Follow `next` or `previous` instead of setting this."

    def get_page_size(self, request: Request) -> int:
        size = serializers.IntegerField(min_value=1, max_value=MAX_PAGE_SIZE)
        try:
            return int(size.run_validation(request.query_params.get("page_size", PAGE_SIZE)))
        except ValidationError as error:
            raise ValidationError({"page_size": error.detail}) from None

    def decode_cursor(self, request: Request) -> Cursor | None:
        unsound = ValidationError({"cursor": ["Follow a page's `next` or `previous` unchanged."]})
        try:
            cursor = super().decode_cursor(request)
        except NotFound:
            raise unsound from None
        key = str(cursor.position) if cursor and cursor.position is not None else "0"
        if not (key.isdecimal() and len(key) <= LONGEST_KEY):
            raise unsound
        return cursor


class Resource(APIView):
    """One whose address names a study is for that study's researchers."""

    parser_classes: list[Any] = [JSONParser]

    def initial(self, request: Request, *arguments: Any, **address: Any) -> None:
        super().initial(request, *arguments, **address)
        if "study" in address:
            self.access = study_access(request, address["study"], Role.RESEARCHER)
            self.study = self.access.study


class Listing(Resource):
    pagination_class = Pages
    filters: ClassVar[type[FilterSet] | None] = None
    key = "pk"
    """A unique integer column, with an index that gives the order."""

    def page(self, rows: QuerySet[Any], **filter_options: Any) -> list[Any]:
        """The rows that the request's filters and cursor ask for."""
        asked = self.request.query_params
        known = self.filters.base_filters if self.filters else ()
        refuse_unknown(asked, [*known, "cursor", "page_size"])
        if repeated := [name for name, values in asked.lists() if len(values) > 1]:
            raise ValidationError({name: ["Give this once."] for name in repeated})
        if self.filters:
            found = self.filters(asked, rows, **filter_options)
            valid(found.form)
            rows = found.qs
        self.pages = Pages()
        self.pages.ordering = self.key
        return self.pages.paginate_queryset(rows, self.request) or []

    def respond(self, shape: type[serializers.Serializer[Any]], rows: Iterable[Any]) -> Response:
        return self.pages.get_paginated_response(shape(rows, many=True).data)
