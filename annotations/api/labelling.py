from typing import Any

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
from annotations.core.labelling.assessment import Assessment
from annotations.models import Role
from annotations.selectors.queue import others_hold_work
from annotations.services.decisions import decide_case
from annotations.services.discussion import read_discussion
from annotations.services.labels import save_label
from annotations.services.seats import claim_next_case

# Setting up a serializer's fields takes longer than using them, so the busy routes keep theirs.
NEXT_CASE, LABEL_INPUT, LABEL = NextCaseSerializer(), LabelInputSerializer(), LabelSerializer()
TRY_AGAIN = {"Retry-After": "30"}
"""A seat comes free when its holder skips the case, which may be long before the lease ends."""


class NextCase(APIView):
    @extend_schema(request=None, responses={200: NextCaseSerializer, 204: None})
    def post(self, request: Request, study: str) -> Response:
        """Claim a seat, or return the one held.

        204 when none is free. It has `Retry-After` if others hold seats that may yet come free.
        """
        access = study_access(request, study, Role.ANNOTATOR)
        case = claim_next_case(access=access)
        if case is None:
            return Response(status=204, headers=TRY_AGAIN if others_hold_work(access) else {})
        shown, version = Shown(access, case, None), max(access.guideline_tags)
        return Response(NEXT_CASE.to_representation({"case": shown, "guideline_version": version}))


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
        given = _finding(request, LABEL_INPUT, LABEL)
        label = save_label(access=access, case=case, assessment=Assessment.checked(**given))
        return Response(LABEL.to_representation(label))


class CaseDecision(APIView):
    @extend_schema(request=DecisionInputSerializer, responses=DecisionSerializer)
    def put(self, request: Request, case_id: str) -> Response:
        """Rule on the case. Overruling another adjudicator needs the case's `version`."""
        access, case = case_access(request, case_id, Role.ADJUDICATOR)
        given = _finding(request, DecisionInputSerializer(), DecisionSerializer())
        decision = decide_case(
            access=access,
            case=case,
            assessment=Assessment.checked(**given),
            seen_version=given.get("version"),
        )
        return Response(DecisionSerializer(decision).data)


def _finding(
    request: Request, shape: FindingSerializer, answer: FindingSerializer
) -> dict[str, Any]:
    """The valid body. A client may send back the rest of an earlier answer, which is ignored."""
    given: dict[str, Any] = shape.run_validation(request.data)
    refuse_unknown((name for name in request.data if name not in answer.fields), shape.fields)
    return given
