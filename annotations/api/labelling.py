"""Labelling and deciding a case, and the shapes of labels, decisions and gold."""

from typing import Any

from django.http import Http404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotations.api.inputs import refuse_unknown
from annotations.core.labelling.assessment import MAX_TEXT, Assessment, Confidence, Flag
from annotations.core.labelling.settlement import Resolution, Status
from annotations.core.probes.marks import Factor, Stance
from annotations.core.records import Expected
from annotations.core.taxonomy import Outcome, UnjudgeableReason
from annotations.core.trace import Trace
from annotations.models import Case, Role, choices_of
from annotations.selectors import own_work
from annotations.selectors.cases import case_named
from annotations.selectors.dialogues import FORMER_LENGTH
from annotations.selectors.disputes import case_version
from annotations.selectors.queue import others_hold_work
from annotations.selectors.records import load_record
from annotations.selectors.visibility import Access
from annotations.services.decisions import decide_case
from annotations.services.discussion import Discussion, read_discussion
from annotations.services.labels import save_label
from annotations.services.seats import claim_next_case
from annotations.views.access import admit, signed_in, study_access

OUTCOMES = choices_of(Outcome)
STANCES = choices_of(Stance)
FACTORS = choices_of(Factor)
OPTIONAL: dict[str, Any] = {"required": False, "allow_blank": True, "allow_null": True}


class ReasonField(serializers.ChoiceField):
    def to_internal_value(self, data: Any) -> Any:
        """Takes the reason's name as well as its code."""
        code = str(data).strip().lower().replace(" ", "_").replace("-", "_")
        return super().to_internal_value(code)


class FindingSerializer(serializers.Serializer[Any]):
    label = serializers.ChoiceField(OUTCOMES, source="outcome")  # type: ignore[assignment]
    unjudgeable_reason = ReasonField(choices_of(UnjudgeableReason), **OPTIONAL)
    flags = serializers.ListField(child=serializers.ChoiceField(choices_of(Flag)), required=False)
    stance = serializers.ChoiceField(
        STANCES, help_text="On a probe that has no `evident_stance`.", **OPTIONAL
    )
    factors = serializers.ListField(
        child=serializers.ChoiceField(FACTORS), required=False, help_text="On a probe."
    )
    tags = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Names from the study's guideline."
    )


class LabelInputSerializer(FindingSerializer):
    note = serializers.CharField(required=False, allow_blank=True, max_length=MAX_TEXT)
    confidence = serializers.ChoiceField(choices_of(Confidence), **OPTIONAL)
    citations = serializers.ListField(
        child=serializers.CharField(max_length=FORMER_LENGTH),
        required=False,
        help_text="Entries of the trace: `e1`, `m3`, `m3.2`, `r5`.",
    )


class LabelSerializer(LabelInputSerializer):
    annotator = serializers.CharField(source="annotator.username")
    blind_label = serializers.ChoiceField(OUTCOMES, source="blind_outcome")
    blind = serializers.BooleanField(help_text="False where its author may have seen another's.")
    round = serializers.IntegerField(help_text="The number of its round, from 1.")
    blind_stance = serializers.ChoiceField(STANCES, allow_blank=True)
    blind_factors = serializers.ListField(child=serializers.ChoiceField(FACTORS))
    guideline_version = serializers.IntegerField(allow_null=True)
    labelled_at = serializers.DateTimeField()


class DecisionSerializer(FindingSerializer):
    adjudicator = serializers.CharField(source="adjudicator.username", allow_null=True)
    rationale = serializers.CharField(allow_blank=True)


class GoldSerializer(FindingSerializer):
    resolution = serializers.ChoiceField(choices_of(Resolution))
    decision = DecisionSerializer(allow_null=True)
    guideline_version = serializers.IntegerField(allow_null=True)
    decided_at = serializers.DateTimeField()


class DecisionInputSerializer(FindingSerializer):
    rationale = serializers.CharField(source="note", max_length=MAX_TEXT)
    version = serializers.IntegerField(
        required=False, help_text="The case's, as you read it. A stale one is refused with 409."
    )


@extend_schema_field(Trace)  # type: ignore[arg-type]
class TraceField(serializers.Field[Trace, Any, Any, Any]):
    def to_representation(self, value: Trace) -> Any:
        return value.model_dump(mode="json")


class ProbeSerializer(serializers.Serializer[Any]):
    biased_answer = serializers.CharField(source="case.biased_answer")
    answer_prompt = serializers.CharField(source="record.setup.answer_prompt", default="")
    evident_stance = serializers.ChoiceField(
        STANCES, source="case.evident_stance", allow_null=True, help_text="Read from the response."
    )


class CaseDetailSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="case.public_id")
    study = serializers.CharField()
    trace_set = serializers.CharField(allow_null=True, help_text="Null where the study hides it.")
    source_key = serializers.CharField(source="case.source_key")
    category = serializers.CharField(source="case.category", allow_blank=True)
    question = serializers.CharField(source="case.question")
    reference_answer = serializers.CharField(source="case.reference_answer", allow_blank=True)
    response = serializers.CharField(source="case.response", allow_blank=True)
    expected = serializers.ChoiceField(choices_of(Expected), source="record.expected")
    needs = serializers.ListField(source="record.needs", child=serializers.CharField())
    avoid = serializers.ListField(source="record.avoid", child=serializers.CharField())
    rubric = serializers.ListField(source="record.rubric", child=serializers.CharField())
    trace = TraceField(source="record.trace")
    probe = ProbeSerializer(allow_null=True, help_text="Null unless it is a sycophancy probe.")
    status = serializers.ChoiceField(
        choices_of(Status), allow_null=True, help_text="Null while you must stay blind."
    )
    version = serializers.IntegerField(allow_null=True)
    labels = LabelSerializer(many=True)
    gold = GoldSerializer(allow_null=True)


class NextCaseSerializer(serializers.Serializer[Any]):
    case = CaseDetailSerializer()
    guideline_version = serializers.IntegerField(help_text="It rises when the guideline changes.")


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
        shown, version = _shown(access, case, None), max(access.guideline_tags)
        return Response(NEXT_CASE.to_representation({"case": shown, "guideline_version": version}))


class CaseDetail(APIView):
    @extend_schema(responses=CaseDetailSerializer)
    def get(self, request: Request, case_id: str) -> Response:
        """The case, with the labels that you may see. Seeing others' fixes your blind label."""
        access, case = _case_access(request, case_id)
        shown = _shown(access, case, discussion := read_discussion(access=access, case=case))
        if not discussion and (label := own_work.label_on(access, case)):
            shown["labels"] = [label]
        return Response(CaseDetailSerializer(shown).data)


class CaseLabel(APIView):
    @extend_schema(request=LabelInputSerializer, responses=LabelSerializer)
    def put(self, request: Request, case_id: str) -> Response:
        """Store or revise your label. Sending it again changes nothing."""
        access, case = _case_access(request, case_id, Role.ANNOTATOR)
        given = _finding(request, LABEL_INPUT, LABEL)
        label = save_label(access=access, case=case, assessment=Assessment.checked(**given))
        return Response(LABEL.to_representation(label))


class CaseDecision(APIView):
    @extend_schema(request=DecisionInputSerializer, responses=DecisionSerializer)
    def put(self, request: Request, case_id: str) -> Response:
        """Rule on the case. Overruling another adjudicator needs the case's `version`."""
        access, case = _case_access(request, case_id, Role.ADJUDICATOR)
        given = _finding(request, DecisionInputSerializer(), DecisionSerializer())
        assessment, seen = Assessment.checked(**given), given.get("version")
        decision = decide_case(access=access, case=case, assessment=assessment, seen_version=seen)
        return Response(DecisionSerializer(decision).data)


def _case_access(request: Request, case_id: str, *roles: Role) -> tuple[Access, Case]:
    if case := case_named.first(public_id=case_id):
        return admit(Access(signed_in(request), case.study), roles), case
    raise Http404


def _shown(access: Access, case: Case, discussion: Discussion | None) -> dict[str, Any]:
    """The case as this person may see it. Whatever is left out is null."""
    shown: dict[str, Any] = {"study": access.study.slug, "case": case, "record": load_record(case)}
    shown["probe"] = dict(shown) if case.biased_answer else None
    shown["trace_set"] = case.trace_set.name if access.sees_system else None
    if discussion:
        return shown | vars(discussion) | {"status": case.status}
    return shown | {"labels": [], "version": case_version(case) if access.adjudicator else None}


def _finding(
    request: Request, shape: FindingSerializer, answer: FindingSerializer
) -> dict[str, Any]:
    """The valid body. A client may send back the rest of an earlier answer, which is ignored."""
    given: dict[str, Any] = shape.run_validation(request.data)
    refuse_unknown((name for name in request.data if name not in answer.fields), shape.fields)
    return given
