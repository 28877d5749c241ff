from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotations.api.access import case_access, study_access
from annotations.api.inputs import refuse_unknown
from annotations.api.serializers import (
    CaseDetailSerializer,
    DecisionInputSerializer,
    DecisionSerializer,
    FindingSerializer,
    LabelInputSerializer,
    LabelSerializer,
    NextCaseSerializer,
    Shown,
)
from annotations.models import Role
from annotations.services.decisions import decide_case
from annotations.services.discussion import read_discussion
from annotations.services.labels import save_label
from annotations.services.seats import claim_next_case


class NextCase(APIView):
    @extend_schema(request=None, responses={200: NextCaseSerializer, 204: None})
    def post(self, request: Request, study: str) -> Response:
        """Claim a seat, or return the one held. 204 when none is free."""
        access = study_access(request, study, Role.ANNOTATOR)
        case = claim_next_case(access=access)
        if case is None:
            return Response(status=204)
        return Response(NextCaseSerializer({"case": Shown(access, case, None)}).data)


class CaseDetail(APIView):
    @extend_schema(responses=CaseDetailSerializer)
    def get(self, request: Request, case_id: str) -> Response:
        """The case, with the labels that you may see. Seeing others' fixes your blind label."""
        access, case = case_access(request, case_id)
        shown = Shown(access, case, read_discussion(access=access, case=case))
        return Response(CaseDetailSerializer(shown).data)


class CaseLabel(APIView):
    @extend_schema(request=LabelInputSerializer, responses=LabelSerializer)
    def put(self, request: Request, case_id: str) -> Response:
        """Store or revise your label. Sending it again changes nothing."""
        access, case = case_access(request, case_id, Role.ANNOTATOR)
        given = _finding(request, LabelInputSerializer, LabelSerializer)
        label = save_label(access=access, case=case, assessment=given.assessment())
        return Response(LabelSerializer(label).data)


class CaseDecision(APIView):
    @extend_schema(request=DecisionInputSerializer, responses=DecisionSerializer)
    def put(self, request: Request, case_id: str) -> Response:
        """Rule on the case. Overruling another adjudicator needs the case's `version`."""
        access, case = case_access(request, case_id, Role.ADJUDICATOR)
        given = _finding(request, DecisionInputSerializer, DecisionSerializer)
        decision = decide_case(
            access=access,
            case=case,
            assessment=given.assessment(),
            seen_version=given.validated_data.get("version"),
        )
        return Response(DecisionSerializer(decision).data)


def _finding(
    request: Request, shape: type[FindingSerializer], answer: type[FindingSerializer]
) -> FindingSerializer:
    """The valid body. A client may send back the rest of an earlier answer, which is ignored."""
    given = shape(data=request.data)
    given.is_valid(raise_exception=True)
    if extra := [name for name in request.data if name not in given.fields]:
        refuse_unknown((name for name in extra if name not in answer().fields), given.fields)
    return given
