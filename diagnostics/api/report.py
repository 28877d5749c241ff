from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotations.api.access import study_access
from annotations.models import Role
from diagnostics.core.report.statistics.summary import Report
from diagnostics.forms.report import ScopeForm
from diagnostics.selectors.report.rows import Only


class ReportView(APIView):
    @extend_schema(
        operation_id="report",
        parameters=[
            OpenApiParameter("run", description="Adds this run, and what rests on its verdicts."),
            OpenApiParameter("set", description="Default: all trace sets."),
            OpenApiParameter("release", description="Default: current gold."),
            OpenApiParameter("baseline", description="Compares each set with this one only."),
            OpenApiParameter("only", many=True, enum=list(map(str, Only)), description="Filters."),
            OpenApiParameter("category", many=True, description="Default: all categories."),
            OpenApiParameter("dialogue", many=True, description="Default: all dialogues."),
            OpenApiParameter(
                "precision", float, description="Wanted half-width of corrected shares, in points."
            ),
        ],
        responses=Report,
    )
    def get(self, request: Request, study: str) -> Response:
        """A study's findings, as `report --json` prints them. For its researchers."""
        access = study_access(request, study, Role.RESEARCHER)
        analysis = ScopeForm(access.study, request.query_params).analysis(access)
        analysis.patient = True
        return Response(analysis.report().as_json())
