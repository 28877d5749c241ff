from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.access import study_access
from annotations.api.listing import Listing
from annotations.models import Role, Source
from annotations.selectors.sources import imports_of


class ImportSerializer(serializers.Serializer[Source]):
    id = serializers.IntegerField()
    kind = serializers.ChoiceField(Source.Kind.choices)
    file = serializers.CharField(source="name")
    format = serializers.CharField(allow_blank=True)
    sha256 = serializers.CharField(allow_blank=True)
    records = serializers.IntegerField()
    sets = serializers.ListField(child=serializers.CharField())
    annotators = serializers.ListField(child=serializers.CharField(), help_text="Empty for gold.")
    imported_by = serializers.CharField(source="imported_by.username", allow_null=True)
    created_at = serializers.DateTimeField()


class Imports(Listing):
    @extend_schema(responses=ImportSerializer(many=True))
    def get(self, request: Request, study: str) -> Response:
        """List the imports. A deletion takes the id of one to undo it."""
        access = study_access(request, study, Role.RESEARCHER)
        return self.respond(ImportSerializer, self.page(imports_of(access.study)))
