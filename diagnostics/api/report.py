from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.listing import Resource
from annotations.selectors.snapshot import study_snapshot
from diagnostics.core.audit.summary import Audit
from diagnostics.core.report.statistics.findings import Report
from diagnostics.forms.report import ScopeForm
from diagnostics.selectors.audit import audit_study
from diagnostics.selectors.report.rows import findings_of
from diagnostics.selectors.report.scope import Only


class ReportView(Resource):
    @extend_schema(
        operation_id="report",
        parameters=[
            OpenApiParameter("run", description="Adds this run, and what rests on its verdicts."),
            OpenApiParameter("set", description="Default: all trace sets."),
            OpenApiParameter("release", description="Default: current gold."),
            OpenApiParameter("baseline", description="Compares each set with this one only."),
            OpenApiParameter("only", many=True, enum=Only.values, description="Filters."),
            OpenApiParameter("category", many=True, description="Default: all categories."),
            OpenApiParameter("dialogue", many=True, description="Default: all dialogues."),
            OpenApiParameter("metadata", description="Only cases with this `name=value`."),
            OpenApiParameter(
                "precision", float, description="Wanted half-width of corrected shares, in points."
            ),
        ],
        responses=Report,
    )
    def get(self, request: Request, study: str) -> Response:
        """A study's findings, as `report --json` prints them. For its researchers."""
        scope = ScopeForm(self.study, request.query_params, self.access).scope
        with study_snapshot(self.study):
            return Response(findings_of(scope, may_run_long=True).report().as_json())


class AuditView(Resource):
    @extend_schema(
        operation_id="audit",
        parameters=[
            OpenApiParameter(
                "run", description="Is used for cases without gold. Default: the newest verdicts."
            )
        ],
        responses=Audit,
    )
    def get(self, request: Request, study: str) -> Response:
        """Read the sycophancy audit, as `audit --json` prints it. For its researchers."""
        audit = audit_study(self.study, request.query_params.get("run"))
        return Response(audit.model_dump(mode="json"))
