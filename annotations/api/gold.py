from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.views import APIView

from annotations.api.access import study_access
from annotations.forms.gold import GoldCsvForm
from annotations.models import Role
from annotations.selectors.exports import export_gold
from annotations.views.downloads import WITHOUT_GOLD_HEADER, download


class GoldCsv(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Never answer 406: the file is always CSV, and an error always JSON."""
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
        access = study_access(request, study, Role.RESEARCHER)
        asked = GoldCsvForm(access.study, request.query_params).export_request()
        return download(asked, export_gold(asked))
