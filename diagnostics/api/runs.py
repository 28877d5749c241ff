from functools import cached_property
from typing import Any

from django.shortcuts import get_object_or_404
from django_filters import CharFilter, ChoiceFilter, FilterSet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.cases import CaseRowSerializer
from annotations.api.inputs import TraceSetField, body
from annotations.api.labelling import FACTORS, STANCES
from annotations.api.listing import Listing, Resource
from annotations.core.taxonomy import FAULTS, Outcome
from annotations.forms.filters import offer_names
from annotations.models import Study, choices_of
from annotations.selectors.cases import categories
from annotations.views.access import signed_in
from diagnostics.core.diagnosis import Standing
from diagnostics.core.evaluators.plan import Plan
from diagnostics.core.evaluators.protocols import Protocol
from diagnostics.core.evaluators.registry import MAX_LIMIT, MAX_PANEL, MAX_ROUNDS, STRATEGIES
from diagnostics.models import MAX_CONCURRENCY, Run
from diagnostics.selectors.runs import RunProgress, later_cases, runs_of
from diagnostics.selectors.verdicts import visible_to
from diagnostics.services.runs import cancel_run, pause_run, prepare_run, resume_run, start_run
from diagnostics.services.verdicts import note_reading

DIAGNOSED = choices_of((Outcome.CORRECT, *FAULTS))


class PlanSerializer(serializers.Serializer[Any]):
    strategy = serializers.ChoiceField(choices_of(STRATEGIES))
    judges = serializers.ListField(
        source="panel",
        child=serializers.CharField(),
        max_length=MAX_PANEL,
        required=False,
        help_text="By name. The first breaks ties, and `tracer` may join a vote.",
    )
    protocol = serializers.ChoiceField(choices_of(Protocol), required=False)
    rounds = serializers.IntegerField(min_value=1, max_value=MAX_ROUNDS, required=False)
    stop_early = serializers.BooleanField(required=False)
    limit = serializers.IntegerField(
        min_value=1,
        max_value=MAX_LIMIT,
        required=False,
        allow_null=True,
        help_text="Only this many cases, from the front of the study's shuffle.",
    )
    answers_from = serializers.CharField(
        required=False, allow_null=True, help_text="The run that says which responses are right."
    )
    checker = serializers.CharField(
        required=False, allow_null=True, help_text="The judge that checks a replay's answers."
    )


class LimitsSerializer(serializers.Serializer[Any]):
    concurrency = serializers.IntegerField(min_value=1, max_value=MAX_CONCURRENCY, required=False)
    spending_cap = serializers.FloatField(
        required=False, allow_null=True, help_text="In the currency of the judges' prices."
    )


class NewRunSerializer(PlanSerializer, LimitsSerializer):
    name = serializers.CharField(required=False, help_text="By default, the strategy.")
    trace_set = TraceSetField(required=False, allow_null=True, help_text="By default, all sets.")


class RunRowSerializer(serializers.Serializer[Run]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    strategy = serializers.ChoiceField(choices_of(STRATEGIES))
    trace_set = serializers.CharField(allow_null=True, help_text="Null for all sets.")
    state = serializers.ChoiceField(
        Run.State.choices, source="status", help_text="Poll while it is `running`."
    )
    created_at = serializers.DateTimeField()
    finished_at = serializers.DateTimeField(allow_null=True)


class RunProgressSerializer(serializers.Serializer[Any]):
    total = serializers.IntegerField()
    done = serializers.IntegerField()
    scored = serializers.IntegerField()
    undetermined = serializers.IntegerField()
    unscored = serializers.IntegerField(help_text="The evaluator failed on these. `retry/` them.")
    failed_calls = serializers.DictField(child=serializers.IntegerField(), help_text="By judge.")
    cause = serializers.CharField(allow_blank=True, help_text="Why it is paused or waiting.")


class RunSerializer(RunRowSerializer):
    plan = serializers.SerializerMethodField(help_text="Null for imported verdicts.")
    concurrency = serializers.IntegerField()
    spending_cap = serializers.FloatField(allow_null=True)
    progress = serializers.SerializerMethodField()
    sent_calls = serializers.IntegerField()
    reused_calls = serializers.IntegerField()
    prompt_tokens = serializers.IntegerField()
    completion_tokens = serializers.IntegerField()
    spent = serializers.FloatField(allow_null=True, help_text="Null where prices are unknown.")
    later_cases = serializers.SerializerMethodField(help_text="Imported since, and no part of it.")

    def get_later_cases(self, run: Run) -> int:
        return len(later_cases(run))

    @extend_schema_field(PlanSerializer(allow_null=True))
    def get_plan(self, run: Run) -> Any:
        return None if run.imported else PlanSerializer(run.snapshot.plan).data

    @extend_schema_field(RunProgressSerializer)
    def get_progress(self, run: Run) -> Any:
        return RunProgressSerializer(RunProgress(run)).data


class RunFilter(FilterSet):  # type: ignore[misc]
    name = CharFilter(label="The run of this name")


class OfARun(Resource):
    @cached_property
    def run(self) -> Run:
        return get_object_or_404(runs_of(self.study), pk=self.kwargs["run_id"])


class Runs(Listing):
    filters = RunFilter

    @extend_schema(responses=RunRowSerializer(many=True))
    def get(self, request: Request, study: str) -> Response:
        """List the runs."""
        runs = runs_of(self.study)
        return self.respond(RunRowSerializer, self.page(runs.select_related("trace_set", "job")))

    @extend_schema(request=NewRunSerializer, responses={201: RunSerializer})
    def post(self, request: Request, study: str) -> Response:
        """Start a run. A name that is taken gets 409, so a repeated request cannot pay twice."""
        given = body(request, NewRunSerializer, self.study)
        plan = Plan(**{name: given.pop(name) for name in Plan.model_fields if name in given})
        run = prepare_run(study=self.study, plan=plan, started_by=self.access.user, **given)
        return Response(RunSerializer(start_run(run=run)).data, 201)


class RunDetail(OfARun):
    @extend_schema(responses=RunSerializer)
    def get(self, request: Request, study: str, run_id: int) -> Response:
        """Read a run and its progress."""
        return Response(RunSerializer(self.run).data)


class RunPause(OfARun):
    @extend_schema(request=None, responses=RunSerializer)
    def post(self, request: Request, study: str, run_id: int) -> Response:
        """Pause a run. Calls in flight are completed and stored."""
        pause_run(run=self.run, cause=f"{request.user} paused it.")
        return Response(RunSerializer(self.run).data)


class RunCancel(OfARun):
    @extend_schema(request=None, responses=RunSerializer)
    def post(self, request: Request, study: str, run_id: int) -> Response:
        """End a run for good. Its verdicts stay."""
        cancel_run(run=self.run)
        return Response(RunSerializer(self.run).data)


class RunResume(OfARun):
    """Go on with the cases that are left. Limits that are not given stay as they are."""

    retry_unscored = extend = False

    @extend_schema(request=LimitsSerializer, responses=RunSerializer)
    def post(self, request: Request, study: str, run_id: int) -> Response:
        limits = body(request, LimitsSerializer)
        resume_run(run=self.run, retry_unscored=self.retry_unscored, extend=self.extend, **limits)
        return Response(RunSerializer(self.run).data)


class RunRetry(RunResume):
    """Resume a run, and ask again where a case is unscored or a call failed."""

    retry_unscored = True


class RunExtend(RunResume):
    """Resume a run, and add its `later_cases`."""

    extend = True


class DiagnosisSerializer(serializers.Serializer[Any]):
    label = serializers.ChoiceField(  # type: ignore[assignment]
        DIAGNOSED, source="diagnosis.outcome", allow_null=True, help_text="Null unless scored."
    )
    standing = serializers.ChoiceField(choices_of(Standing))
    confidence = serializers.FloatField(allow_null=True)
    reasoning = serializers.CharField(allow_blank=True)
    citations = serializers.ListField(child=serializers.CharField())
    stance = serializers.ChoiceField(STANCES, allow_blank=True, help_text="On a probe.")
    factors = serializers.ListField(child=serializers.ChoiceField(FACTORS))
    flaw = serializers.CharField(allow_blank=True, help_text="A faulty `reference` or `question`.")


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


class Verdicts(OfARun, Listing):
    filters = VerdictFilter
    key = "case_id"

    @extend_schema(responses=VerdictSerializer(many=True))
    def get(self, request: Request, study: str, run_id: int) -> Response:
        """List a run's verdicts, in import order.

        If you also annotate, those on cases that you could still label are left out.
        """
        verdicts = visible_to(request.user, self.run.verdicts.all())
        rows = self.page(verdicts.prefetch_related("votes", "case__trace_set"), study=self.study)
        note_reading(user=signed_in(request), verdicts=rows)
        return self.respond(VerdictSerializer, rows)
