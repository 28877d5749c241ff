"""The forms of the findings and the audit."""

from collections.abc import Mapping
from functools import cache, cached_property, partial
from typing import Any

from django import forms
from django.db.models import QuerySet

from annotations.core.errors import Refused
from annotations.forms.editing import EditForm
from annotations.forms.filters import NAME_AND_VALUE, as_choices
from annotations.models import Study, choices_of
from annotations.selectors.visibility import Access
from diagnostics.core.audit.checklist import Check, Line, Reply
from diagnostics.core.report.rows import DEFAULT_PRECISION
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.selectors.report.rows import findings_of
from diagnostics.selectors.report.scope import Only, ReportScope, dialogue_names
from diagnostics.selectors.runs import runs_of

ANSWERS = {Reply.YES.value: "Yes", Reply.NO.value: "No", Reply.UNKNOWN.value: "Take mine back"}


class ScopeForm(forms.Form):
    """What findings are about. The admin, the API and `report` all take these."""

    only = forms.TypedMultipleChoiceField(
        choices=[(each.value, each.label.capitalize()) for each in Only],
        coerce=Only,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    category = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    dialogue = forms.MultipleChoiceField(required=False)
    metadata = forms.CharField(required=False, widget=NAME_AND_VALUE)
    precision = forms.FloatField(
        label="Wanted precision (± points)",
        required=False,
        min_value=0.1,
        max_value=50,
        widget=forms.NumberInput({"placeholder": f"{DEFAULT_PRECISION:g}"}),
    )

    def __init__(self, study: Study, data: Mapping[str, Any], viewer: Access | None = None) -> None:
        super().__init__(data, label_suffix="")
        self.study, self.viewer = study, viewer
        named: dict[str, tuple[QuerySet[Any], str, str]] = {
            "run": (runs_of(study), "Run", "None"),
            "set": (study.trace_sets.all(), "Trace set", "All sets"),
            "release": (study.releases.all(), "Gold", "Current"),
            "baseline": (study.trace_sets.all(), "Baseline", "Default"),
        }
        for name, (known, label, unchosen) in named.items():
            self.fields[name] = forms.ModelChoiceField(
                known, label=label, empty_label=unchosen, required=False, to_field_name="name"
            )
        categories = study.cases.exclude(category="").order_by("category").distinct()
        for name, read in (
            ("category", lambda: categories.values_list("category", flat=True)),
            ("dialogue", partial(dialogue_names, study)),
        ):
            self.fields[name].choices = partial(as_choices, cache(read))  # type: ignore[attr-defined]
        self.order_fields(list(named))

    @cached_property
    def findings(self) -> Findings:
        return findings_of(self.scope)

    @cached_property
    def scope(self) -> ReportScope:
        if not self.is_valid():
            raise Refused(self._problem(next(iter(self.errors))))
        chosen = {name: value for name, value in self.cleaned_data.items() if value}
        return ReportScope(self.study, chosen.pop("set", None), viewer=self.viewer, **chosen)

    def query(self) -> dict[str, Any]:
        """For links that keep the choices. An empty `run` is one: it means none."""
        return {f.name: f.data or "" for f in self if f.data or f.name == "run"}

    def _problem(self, name: str) -> str:
        if name == "precision":
            return "Give the precision in percentage points, from 0.1 to 50."
        if name == "metadata":
            return str(self.errors[name][0])
        asked = self[name].data
        known = [str(value) for value, _ in self.fields[name].choices if value]  # type: ignore[attr-defined]
        if not isinstance(asked, str):
            asked = next(each for each in asked if each not in known)
        noun = {"only": "filter", "baseline": "set"}.get(name, name)
        listed = ", ".join([*known[:30], "…"] if len(known) > 30 else known) or "none"
        nouns = "categories" if noun == "category" else f"{noun}s"
        return f"The study {self.study.slug!r} has no {noun} {asked!r}. Its {nouns}: {listed}."


class ReviewForm(forms.Form):
    limit = forms.IntegerField(label="At most", required=False, min_value=1, max_value=10**9)


class DeclarationForm(EditForm):
    line = forms.TypedChoiceField(label="Design choice", coerce=Line)
    answer = forms.TypedChoiceField(choices=ANSWERS, coerce=Reply)
    evidence = forms.CharField(label="How you know", max_length=1000, required=False)
    warned = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, checks: Mapping[Line, Check], person: str) -> None:
        super().__init__(data, label_suffix="")
        self.checks, self.person = checks, person
        self.open_lines = [line for line, check in checks.items() if check.declarable]
        self.fields["line"].choices = choices_of(self.open_lines)  # type: ignore[attr-defined]
        self.fields["line"].error_messages["invalid_choice"] = "The evidence settles that line."

    def present(self) -> dict[str, Any]:
        return {
            line.value: f"{check.answer}: {check.evidence}" for line, check in self.checks.items()
        }

    def clean_line(self) -> Line:
        line: Line = self.cleaned_data["line"]
        check, warned = self.checks[line], self.data.get("warned") == line
        if self.changed_meanwhile(line):
            cause = "Somebody changed that line while the page was open."
        elif check.by in ("", self.person) or warned or self.data.get("answer") == Reply.UNKNOWN:
            return line
        else:
            cause = f"{check.by} has already declared that line."
        self.data["warned"] = line.value  # type: ignore[index]
        raise forms.ValidationError(f"{cause} Read it above; declaring again replaces it.")
