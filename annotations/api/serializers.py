"""Labels, decisions and gold as the API takes and gives them."""

from typing import Any

from rest_framework import serializers

from annotations.core.labelling.assessment import MAX_TEXT, Assessment, Confidence, Flag
from annotations.core.labelling.settlement import Resolution
from annotations.core.probes.marks import Factor, Stance
from annotations.core.taxonomy import Outcome, UnjudgeableReason
from annotations.models import Label
from annotations.models.columns import choices_of
from annotations.selectors.dialogues import FORMER_LENGTH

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


class DecisionSerializer(FindingSerializer):
    adjudicator = serializers.CharField(source="adjudicator.username", allow_null=True)
    rationale = serializers.CharField(allow_blank=True)


class GoldSerializer(FindingSerializer):
    resolution = serializers.ChoiceField(choices_of(Resolution))
    decision = DecisionSerializer(allow_null=True)
    guideline_version = serializers.IntegerField(allow_null=True)
    decided_at = serializers.DateTimeField()
