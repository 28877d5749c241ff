"""Studies, their settings, their trace sets and their rounds."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.inputs import TraceSetField, body, valid
from annotations.api.listing import Listing, Resource
from annotations.forms.studies import NewStudyForm, SettingsForm
from annotations.models import Study, TraceSet
from annotations.selectors.agreement import Round, rounds_of
from annotations.selectors.cases import counted_sets
from annotations.selectors.gold import gold_progress
from annotations.selectors.visibility import require_study_creator, studies_of
from annotations.services.imports import trace_sets
from annotations.services.rounds import RELABEL, SentBack, cases_to_relabel, open_round
from annotations.services.settings import SETTINGS, change_settings, describe_trace_set
from annotations.services.studies import create_study
from annotations.views.access import signed_in


class NewStudySerializer(serializers.Serializer[Any]):
    slug = serializers.SlugField(max_length=50, help_text="It never changes.")
    name = serializers.CharField(max_length=200, required=False, help_text="By default, the slug.")


class SettingsSerializer(serializers.ModelSerializer[Study]):
    excluded_categories = serializers.ListField(
        child=serializers.CharField(allow_blank=True), help_text="Held back from the queue."
    )
    excluded_sets = serializers.ListField(
        child=TraceSetField(), help_text="Held back from the queue, by name."
    )

    class Meta:
        model = Study
        fields = [*SETTINGS, "excluded_sets"]

    def validate_excluded_categories(self, names: list[str]) -> Any:
        return SettingsForm(None, self.context["study"]).fields["excluded_categories"].clean(names)


class CaseCountsSerializer(serializers.Serializer[Any]):
    open = serializers.IntegerField()
    disputed = serializers.IntegerField()
    gold = serializers.IntegerField()
    failed = serializers.IntegerField(help_text="The system gave no response.")


class StudyRowSerializer(serializers.ModelSerializer[Study]):
    class Meta:
        model = Study
        fields = read_only_fields = ["slug", "name", "illustrative", "created_at"]


class StudySerializer(serializers.ModelSerializer[Study]):
    excluded_categories = serializers.ListField(child=serializers.CharField(allow_blank=True))
    excluded_sets = serializers.SerializerMethodField()
    cases = serializers.SerializerMethodField()

    class Meta:
        model = Study
        shared = [*StudyRowSerializer.Meta.fields, *SettingsSerializer.Meta.fields]
        fields = read_only_fields = [*dict.fromkeys(shared), "cases"]

    def get_excluded_sets(self, study: Study) -> list[str]:
        return list(study.trace_sets.filter(queued=False).values_list("name", flat=True))

    @extend_schema_field(CaseCountsSerializer)
    def get_cases(self, study: Study) -> Any:
        return CaseCountsSerializer(gold_progress(study)).data


class Studies(Listing):
    @extend_schema(responses=StudyRowSerializer(many=True))
    def get(self, request: Request) -> Response:
        """List the studies that you are a member of."""
        return self.respond(StudyRowSerializer, self.page(studies_of(request.user)))

    @extend_schema(request=NewStudySerializer, responses={201: StudySerializer})
    def post(self, request: Request) -> Response:
        """Create a study. You become its researcher, and must be one of some study already."""
        require_study_creator(signed_in(request))
        given = body(request, NewStudySerializer)
        form = valid(NewStudyForm({"name": given["slug"]} | given))
        study = create_study(researcher=signed_in(request), **form.cleaned_data)
        return Response(StudySerializer(study).data, 201)


class StudyDetail(Resource):
    @extend_schema(responses=StudySerializer)
    def get(self, request: Request, study: str) -> Response:
        """Read a study's settings and progress."""
        return Response(StudySerializer(self.study).data)

    @extend_schema(request=SettingsSerializer, responses=StudySerializer)
    def patch(self, request: Request, study: str) -> Response:
        """Change the settings given. No label is lost.

        Raising `labels_per_case` or `overlap` reopens gold that rests on fewer labels.
        """
        change_settings(access=self.access, **body(request, SettingsSerializer, self.study))
        return Response(StudySerializer(self.study).data)


class DescriptionSerializer(serializers.ModelSerializer[TraceSet]):
    class Meta:
        model = TraceSet
        fields = trace_sets.FIELDS
        extra_kwargs = {"answer_prompt": {"trim_whitespace": False}}


class TraceSetSerializer(serializers.ModelSerializer[TraceSet]):
    cases = CaseCountsSerializer(source="*")

    class Meta:
        model = TraceSet
        fields = read_only_fields = ["id", "name", *trace_sets.FIELDS, "cases"]


class TraceSets(Listing):
    @extend_schema(responses=TraceSetSerializer(many=True))
    def get(self, request: Request, study: str) -> Response:
        """List the trace sets. An upload of traces creates one."""
        return self.respond(TraceSetSerializer, self.page(counted_sets(self.study)))


class TraceSetDetail(Resource):
    @extend_schema(responses=TraceSetSerializer)
    def get(self, request: Request, study: str, set_id: int) -> Response:
        """Read a trace set."""
        found = get_object_or_404(counted_sets(self.study), pk=set_id)
        return Response(TraceSetSerializer(found).data)

    @extend_schema(request=DescriptionSerializer, responses=TraceSetSerializer)
    def patch(self, request: Request, study: str, set_id: int) -> Response:
        """Change the parts of a set's description that are given."""
        name = get_object_or_404(self.study.trace_sets, pk=set_id).name
        describe_trace_set(access=self.access, name=name, **body(request, DescriptionSerializer))
        return self.get(request, study, set_id)


class RoundSerializer(serializers.Serializer[Round]):
    name = serializers.CharField()
    open = serializers.BooleanField()
    cases = serializers.IntegerField(help_text="Those with two blind labels or more to compare.")
    kappa = serializers.FloatField(allow_null=True, help_text="Fleiss' κ by stage.")


class NewRoundSerializer(serializers.Serializer[None]):
    name = serializers.CharField()
    relabel = serializers.ChoiceField(list(RELABEL), default="none")
    cases = serializers.ListField(child=serializers.SlugField(), default=list, max_length=1000)
    limit = serializers.IntegerField(required=False, help_text="Only its first so many cases.")
    labels_per_case = serializers.IntegerField(required=False)
    dry_run = serializers.BooleanField(default=False, help_text="Only report what would happen.")


class Rounds(Resource):
    @extend_schema(responses=RoundSerializer(many=True))
    def get(self, request: Request, study: str) -> Response:
        """List the rounds with their agreement, from the first."""
        rounds = rounds_of(self.study)
        return Response([RoundSerializer(each).data for each in rounds])

    @extend_schema(request=NewRoundSerializer, responses={200: SentBack, 201: SentBack})
    def post(self, request: Request, study: str) -> Response:
        """Close the open round and open the next. The answer counts what was sent back."""
        given = body(request, NewRoundSerializer)
        given["relabel"] = cases_to_relabel(self.study, given["relabel"], given.pop("cases"))
        sent = open_round(study=self.study, **given)
        return Response(sent.model_dump(), 200 if given["dry_run"] else 201)
