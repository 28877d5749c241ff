"""Gold as a file, and its releases."""

from typing import Any

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.inputs import body
from annotations.api.listing import Listing, Resource
from annotations.core.exporting.releases import DataCard
from annotations.core.exporting.tables import FileFormat
from annotations.forms.gold import GoldCsvForm
from annotations.models import Release
from annotations.selectors.exports import ExportRequest, export_annotations
from annotations.services.releases import create_release
from annotations.views.gold import WITHOUT_GOLD_HEADER, download


class GoldCsv(Resource):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Never answer 406: the file has one type, and an error is always JSON."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(
        parameters=[
            OpenApiParameter("set", description="One trace set, by name."),
            OpenApiParameter("release", description="A release's frozen bytes, by its name."),
            OpenApiParameter("pseudonymise", bool),
            OpenApiParameter(WITHOUT_GOLD_HEADER, int, OpenApiParameter.HEADER, response=[200]),
        ],
        responses={(200, "text/csv"): OpenApiTypes.STR},
    )
    def get(self, request: Request, study: str) -> StreamingHttpResponse:
        """The gold CSV, for researchers."""
        asked = GoldCsvForm(self.study, request.query_params).export_request()
        return download(asked, export_annotations(asked))


class ReleaseArchive(GoldCsv):
    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, study: str, name: str) -> StreamingHttpResponse:  # type: ignore[override]
        """All that a paper publishes of a release, as it was frozen."""
        release = get_object_or_404(self.study.releases, name=name)
        asked = ExportRequest(self.study, "gold", FileFormat.ARCHIVE, release=release)
        return download(asked, export_annotations(asked))


class NewReleaseSerializer(serializers.ModelSerializer[Release]):
    pseudonymise = serializers.BooleanField(
        default=False, help_text="Freeze pseudonyms in place of names."
    )
    without_traces = serializers.BooleanField(default=False, help_text="Of the archive.")

    class Meta:
        model = Release
        fields = ["name", "pseudonymise", "without_traces"]


class ReleaseRowSerializer(serializers.Serializer[Release]):
    name = serializers.CharField()
    cases = serializers.IntegerField()
    guideline_version = serializers.IntegerField()
    sha256 = serializers.CharField(help_text="Of the bytes of `gold.csv?release=NAME`.")
    archive_sha256 = serializers.CharField(help_text="Blank for a release that has no archive.")
    created_at = serializers.DateTimeField()


@extend_schema_field(DataCard)  # type: ignore[arg-type]
class CardField(serializers.JSONField):
    pass


class ReleaseSerializer(ReleaseRowSerializer):
    card = CardField()


class Releases(Listing):
    @extend_schema(responses=ReleaseRowSerializer(many=True))
    def get(self, request: Request, study: str) -> Response:
        """List the releases."""
        return self.respond(ReleaseRowSerializer, self.page(self.study.releases.all()))

    @extend_schema(request=NewReleaseSerializer, responses={201: ReleaseSerializer})
    def post(self, request: Request, study: str) -> Response:
        """Freeze the current gold under a name. A release never changes."""
        given = body(request, NewReleaseSerializer)
        release = create_release(study=self.study, created_by=self.access.user, **given)
        return Response(ReleaseSerializer(release).data, 201)


class ReleaseDetail(Resource):
    @extend_schema(responses=ReleaseSerializer)
    def get(self, request: Request, study: str, name: str) -> Response:
        """Read a release and its data card. Its exact bytes are at `gold.csv?release=NAME`."""
        return Response(ReleaseSerializer(get_object_or_404(self.study.releases, name=name)).data)
