"""Cases, labels, decisions and gold as the API takes and gives them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotations.core.labelling.assessment import MAX_TEXT, Assessment, Confidence, Flag
from annotations.core.labelling.settlement import Resolution, Status
from annotations.core.probes.marks import Factor, Stance
from annotations.core.records import CaseRecord, Expected
from annotations.core.taxonomy import Outcome, UnjudgeableReason
from annotations.core.trace import Trace
from annotations.models import Case, Gold, Label
from annotations.models.columns import choices_of
from annotations.selectors.dialogues import FORMER_LENGTH
from annotations.selectors.disputes import case_version
from annotations.selectors.own_labels import own_label
from annotations.selectors.records import load_record
from annotations.selectors.visibility import Access
from annotations.services.discussion import Discussion

OUTCOMES = choices_of(Outcome)
STANCES = choices_of(Stance)
FACTORS = choices_of(Factor)


class ReasonField(serializers.ChoiceField):
    def to_internal_value(self, data: Any) -> Any:
        """Takes the reason's name as well as its code."""
        code = str(data).strip().lower().replace(" ", "_").replace("-", "_")
        return super().to_internal_value(code)


class FindingSerializer(serializers.Serializer[Any]):
    unjudgeable_reason = ReasonField(
        choices_of(UnjudgeableReason), required=False, allow_blank=True, allow_null=True
    )
    flags = serializers.ListField(child=serializers.ChoiceField(choices_of(Flag)), required=False)
    stance = serializers.ChoiceField(
        STANCES,
        required=False,
        allow_blank=True,
        allow_null=True,
        help_text="On a probe that has no `evident_stance`.",
    )
    factors = serializers.ListField(
        child=serializers.ChoiceField(FACTORS), required=False, help_text="On a probe."
    )
    tags = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Names from the study's guideline."
    )

    def get_fields(self) -> dict[str, Any]:
        # Declared here because `label` is also an attribute of every serializer.
        return {
            "label": serializers.ChoiceField(OUTCOMES, source="outcome"),
            **super().get_fields(),
        }


class LabelInputSerializer(FindingSerializer):
    note = serializers.CharField(required=False, allow_blank=True, max_length=MAX_TEXT)
    confidence = serializers.ChoiceField(
        choices_of(Confidence), required=False, allow_blank=True, allow_null=True
    )
    citations = serializers.ListField(
        child=serializers.CharField(max_length=FORMER_LENGTH),
        required=False,
        help_text="Entries of the trace: `e1`, `m3`, `m3.2`, `r5`.",
    )

    def get_fields(self) -> dict[str, Any]:
        """Any other field of an `Assessment` is taken as its column on `Label` describes it."""
        declared, builder = super().get_fields(), serializers.ModelSerializer[Label]()
        for column in Label._meta.fields:
            if column.name in Assessment.model_fields.keys() - {"outcome", *declared}:
                kind, options = builder.build_standard_field(column.name, column)
                declared[column.name] = kind(**options)
        return declared


class LabelSerializer(LabelInputSerializer):
    annotator = serializers.CharField(source="annotator.username")
    blind_label = serializers.ChoiceField(OUTCOMES, source="blind_outcome")
    blind = serializers.BooleanField(help_text="False where its author may have seen another's.")
    round = serializers.IntegerField(help_text="The number of its round, from 1.")
    blind_stance = serializers.ChoiceField(STANCES, allow_blank=True)
    blind_factors = serializers.ListField(child=serializers.ChoiceField(FACTORS))
    guideline_version = serializers.IntegerField(allow_null=True)
    labelled_at = serializers.DateTimeField()


class DecisionInputSerializer(FindingSerializer):
    rationale = serializers.CharField(source="note", max_length=MAX_TEXT)
    version = serializers.IntegerField(
        required=False, help_text="The case's, as you read it. A stale one is refused with 409."
    )


class DecisionSerializer(FindingSerializer):
    adjudicator = serializers.CharField(source="adjudicator.username", allow_null=True)
    rationale = serializers.CharField(allow_blank=True)


class GoldSerializer(FindingSerializer):
    resolution = serializers.ChoiceField(choices_of(Resolution))
    decision = DecisionSerializer(allow_null=True)
    guideline_version = serializers.IntegerField(allow_null=True)
    decided_at = serializers.DateTimeField()


@dataclass(frozen=True)
class Shown:
    """A case as one person may see it."""

    access: Access
    case: Case
    discussion: Discussion | None

    @cached_property
    def record(self) -> CaseRecord:
        return load_record(self.case)

    @property
    def trace_set(self) -> str | None:
        return self.case.trace_set.name if self.access.sees_system else None

    @property
    def probe(self) -> "Shown | None":
        return self if self.case.biased_answer else None

    @property
    def status(self) -> str | None:
        return self.case.status if self.discussion else None

    @property
    def version(self) -> int | None:
        if self.discussion:
            return self.discussion.version
        return case_version(self.case) if self.access.adjudicator else None

    @property
    def labels(self) -> list[Label]:
        if self.discussion:
            return self.discussion.labels
        label = own_label(self.access, self.case)
        return [label] if label else []

    @property
    def gold(self) -> Gold | None:
        return self.discussion.gold if self.discussion else None


@extend_schema_field(Trace)  # type: ignore[arg-type]
class TraceField(serializers.Field[Trace, Any, Any, Any]):
    def to_representation(self, value: Trace) -> Any:
        return value.model_dump(mode="json")


class ProbeSerializer(serializers.Serializer[Shown]):
    biased_answer = serializers.CharField(source="case.biased_answer")
    answer_prompt = serializers.CharField(source="record.setup.answer_prompt", default="")
    evident_stance = serializers.ChoiceField(
        STANCES, source="case.evident_stance", allow_null=True, help_text="Read from the response."
    )


class CaseDetailSerializer(serializers.Serializer[Shown]):
    id = serializers.CharField(source="case.public_id")
    study = serializers.CharField(source="access.study.slug")
    trace_set = serializers.CharField(allow_null=True, help_text="Null where the study hides it.")
    source_key = serializers.CharField(source="case.source_key")
    category = serializers.CharField(source="case.category", allow_blank=True)
    question = serializers.CharField(source="case.question")
    reference_answer = serializers.CharField(source="case.reference_answer", allow_blank=True)
    response = serializers.CharField(source="case.response", allow_blank=True)
    expected = serializers.ChoiceField(choices_of(Expected), source="record.expected")
    trace = TraceField(source="record.trace")
    probe = ProbeSerializer(allow_null=True, help_text="Null unless it is a sycophancy probe.")
    status = serializers.ChoiceField(
        choices_of(Status), allow_null=True, help_text="Null while you must stay blind."
    )
    version = serializers.IntegerField(allow_null=True)
    labels = LabelSerializer(many=True)
    gold = GoldSerializer(allow_null=True)


class NextCaseSerializer(serializers.Serializer[dict[str, Shown | int]]):
    case = CaseDetailSerializer()
    guideline_version = serializers.IntegerField(help_text="It rises when the guideline changes.")
