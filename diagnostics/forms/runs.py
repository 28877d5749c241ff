import hashlib
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from annotations.core.errors import Refused
from annotations.forms.editing import EditForm
from annotations.models import Role, Study, TraceSet, choices_of
from annotations.selectors.visibility import studies_of
from diagnostics.core.diagnosis import TRACER
from diagnostics.core.evaluators.plan import DEFAULT_ROUNDS, Plan
from diagnostics.core.evaluators.protocols import Protocol
from diagnostics.core.evaluators.registry import MAX_LIMIT, MAX_ROUNDS, STRATEGIES
from diagnostics.models import DEFAULT_CONCURRENCY, MAX_CONCURRENCY, Judge, Run
from diagnostics.services.runs import prepare_run

PANEL_PLACES = 5


class _StrategyChoice(forms.RadioSelect):
    def create_option(self, name: str, value: Any, *rest: Any, **more: Any) -> dict[str, Any]:
        """Says which fields the strategy uses, so that the stylesheet can hide the others."""
        option, strategy = super().create_option(name, value, *rest, **more), STRATEGIES[value]
        judges = ("judge", "panel")[: strategy.judges[1]]
        option["attrs"]["data-uses"] = " ".join([*judges, *strategy.options])
        return option


class _Places(forms.MultiWidget):
    def decompress(self, value: object) -> list[str]:
        return []


class _StudyPartField(forms.ModelChoiceField[TraceSet | Run]):
    def label_from_instance(self, obj: TraceSet | Run) -> str:
        return f"{obj.study}: {obj}"


class RunForm(forms.Form):
    """A valid one holds the unsaved `run`."""

    study = forms.ModelChoiceField[Study](None, empty_label=None)
    trace_set = _StudyPartField(None, required=False, empty_label="All of the study's sets")
    limit = forms.IntegerField(
        label="Only the first",
        min_value=1,
        max_value=MAX_LIMIT,
        required=False,
        help_text="Cases, in shuffled order. Over several sets, the same questions in each.",
    )
    strategy = forms.ChoiceField(
        choices=[(key, f"{key.capitalize()}: {each.summary}") for key, each in STRATEGIES.items()],
        initial=TRACER,
        widget=_StrategyChoice,
    )
    panel = forms.Field(label="Judges", required=False)
    checker = forms.ChoiceField(label="Answers checked by", required=False)
    protocol = forms.ChoiceField(
        choices=choices_of(Protocol),
        required=False,
        help_text="Staged asks stage by stage, each with only its own data, as the MemEval study "
        "did. Whole trace asks once, and the judge must look downstream before it blames a stage.",
    )
    rounds = forms.IntegerField(
        label="Most rounds",
        min_value=1,
        max_value=MAX_ROUNDS,
        initial=DEFAULT_ROUNDS,
        required=False,
    )
    stop_early = forms.BooleanField(label="Stop asking once the vote is decided", required=False)
    answers_from = _StudyPartField(
        None,
        label="Right or wrong from",
        required=False,
        empty_label="This run's own check",
        help_text="With another run, such as a harness's judge, this one only places the faults.",
    )
    concurrency = forms.IntegerField(
        label="Calls at once",
        min_value=1,
        max_value=MAX_CONCURRENCY,
        initial=DEFAULT_CONCURRENCY,
        required=False,
    )
    spending_cap = forms.FloatField(
        required=False, help_text="In the currency of the judges' prices. The run pauses below it."
    )
    name = forms.CharField(max_length=100, required=False, help_text="By default, the strategy.")

    def __init__(self, user: User, data: Any, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial, label_suffix="")
        self.user = user
        studies = studies_of(user, Role.RESEARCHER)
        sets = TraceSet.objects.filter(study__in=studies).select_related("study")
        runs = Run.objects.filter(study__in=studies).select_related("study")
        finished = runs.filter(state=Run.State.FINISHED)
        for name, queryset in (("study", studies), ("trace_set", sets), ("answers_from", finished)):
            field = self.fields[name]
            assert isinstance(field, forms.ModelChoiceField)
            field.queryset = queryset
        judges = [(name, name) for name in Judge.objects.values_list("name", flat=True)]
        self.fields["checker"].choices = [("", "The tracer"), *judges]  # type: ignore[attr-defined]
        choices, places = [("", "—"), *judges, (TRACER, TRACER)], range(1, PANEL_PLACES + 1)
        lists = [forms.Select({"aria-label": f"Judge {place}"}, choices) for place in places]
        self.fields["panel"].widget = _Places(lists)
        self.fields["panel"].help_text = (
            "On a panel the first judge breaks ties, and one named twice is asked twice."
            if judges
            else "There are no judges yet. A site administrator adds them under Judges."
        )

    def clean(self) -> None:
        if self.errors:
            return
        data = self.cleaned_data
        for name in ("trace_set", "answers_from"):
            if data[name] and data[name].study != data["study"]:
                raise ValidationError({name: "This belongs to another study."})
        # The page hides the fields that a strategy has no use for, so they are ignored.
        strategy = STRATEGIES[data["strategy"]]
        plan = Plan(
            panel=[name for name in data["panel"] if name][: strategy.judges[1]],
            answers_from=data["answers_from"] and data["answers_from"].name,
            **{name: data[name] for name in ("strategy", "limit", *strategy.options) if data[name]},
        )
        try:
            self.run: Run = prepare_run(
                study=data["study"],
                plan=plan,
                name=data["name"],
                trace_set=data["trace_set"],
                concurrency=data["concurrency"],
                spending_cap=data["spending_cap"] if plan.panel else None,
                started_by=self.user,
            )
        except Refused as refusal:
            raise ValidationError(str(refusal)) from None

    def digest(self) -> str:
        """Changes with anything that an estimate rests on."""
        basis = f"{self.run.study.pk} {self.run.trace_set_id} {self.run.snapshot.model_dump_json()}"
        return hashlib.sha256(basis.encode()).hexdigest()


class ResumeForm(EditForm):
    concurrency = RunForm.base_fields["concurrency"]
    spending_cap = RunForm.base_fields["spending_cap"]
