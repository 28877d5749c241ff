from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotations.api.access import study_access
from annotations.models import Role
from diagnostics.core.audit.summary import Audit
from diagnostics.selectors.audit import audit_study


class AuditView(APIView):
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
        access = study_access(request, study, Role.RESEARCHER)
        audit = audit_study(access.study, request.query_params.get("run"))
        return Response(audit.model_dump(mode="json"))
