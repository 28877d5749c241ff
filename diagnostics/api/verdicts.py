from typing import Any

from django_filters import ChoiceFilter, FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.cases import CaseRowSerializer
from annotations.api.listing import Listing
from annotations.api.serializers import FACTORS, STANCES
from annotations.core.taxonomy import FAULTS, Outcome
from annotations.forms.filters import offer_names
from annotations.models import Study
from annotations.models.columns import choices_of
from annotations.selectors.cases import categories
from annotations.views.access import signed_in
from diagnostics.api.runs import own_run
from diagnostics.core.diagnosis import Standing
from diagnostics.selectors.verdicts import visible_to
from diagnostics.services.verdicts import note_reading

DIAGNOSED = choices_of((Outcome.CORRECT, *FAULTS))


class DiagnosisSerializer(serializers.Serializer[Any]):
    standing = serializers.ChoiceField(choices_of(Standing))
    confidence = serializers.FloatField(allow_null=True)
    reasoning = serializers.CharField(allow_blank=True)
    citations = serializers.ListField(child=serializers.CharField())
    stance = serializers.ChoiceField(STANCES, allow_blank=True, help_text="On a probe.")
    factors = serializers.ListField(child=serializers.ChoiceField(FACTORS))

    def get_fields(self) -> dict[str, Any]:
        # Declared here because `label` is also an attribute of every serializer.
        label = serializers.ChoiceField(
            DIAGNOSED, source="diagnosis.outcome", allow_null=True, help_text="Null unless scored."
        )
        return {"label": label, **super().get_fields()}


class VoteSerializer(DiagnosisSerializer):
    judge = serializers.CharField()


class VerdictSerializer(DiagnosisSerializer):
    split = serializers.BooleanField(help_text="The judges did not all agree.")
    tie = serializers.BooleanField()
    trimmed = serializers.BooleanField(help_text="The trace was cut to fit a judge's context.")
    steps = serializers.ListField(
        child=serializers.DictField(),
        allow_null=True,
        help_text="A replay's: `repair`, `added`, `answer` and `correct`.",
    )
    votes = VoteSerializer(many=True)
    case = CaseRowSerializer()


class VerdictFilter(FilterSet):  # type: ignore[misc]
    set = ChoiceFilter("case__trace_set__name", label="Set")
    category = ChoiceFilter("case__category", label="Category")
    standing = ChoiceFilter(label="Standing", choices=choices_of(Standing))
    label = ChoiceFilter("outcome", label="The verdict's label", choices=DIAGNOSED)

    def __init__(self, *args: Any, study: Study, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offer_names(
            self,
            set=lambda: study.trace_sets.values_list("name", flat=True),
            category=lambda: categories(study),
        )


class Verdicts(Listing):
    filters = VerdictFilter
    key = "case_id"

    @extend_schema(responses=VerdictSerializer(many=True))
    def get(self, request: Request, study: str, run_id: int) -> Response:
        """List a run's verdicts, in import order.

        If you also annotate, those on cases that you could still label are left out.
        """
        run = own_run(request, study, run_id)
        verdicts = visible_to(request.user, run.verdicts.all())
        rows = self.page(verdicts.prefetch_related("votes", "case__trace_set"), study=run.study)
        note_reading(user=signed_in(request), verdicts=rows)
        return self.respond(VerdictSerializer, rows)
