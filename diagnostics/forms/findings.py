from collections.abc import Mapping
from typing import Any

from django import forms

from annotations.core.errors import Refused
from annotations.models import Study
from annotations.selectors.visibility import Access
from diagnostics.core.statistics.correction import DEFAULT_PRECISION
from diagnostics.selectors.findings import Analysis
from diagnostics.selectors.findings_rows import Scope
from diagnostics.selectors.runs import runs_of


class ScopeForm(forms.Form):
    """What findings are about. The admin, the API and `report` all take these four."""

    run = forms.ModelChoiceField(None, required=False, to_field_name="name", empty_label=None)
    set = forms.ModelChoiceField(
        None, label="Trace set", required=False, to_field_name="name", empty_label="All sets"
    )
    release = forms.ModelChoiceField(
        None, label="Gold", required=False, to_field_name="name", empty_label="Current"
    )
    precision = forms.FloatField(
        label="Wanted precision (± points)",
        required=False,
        min_value=0.1,
        max_value=50,
        widget=forms.NumberInput({"placeholder": f"{DEFAULT_PRECISION:g}"}),
    )

    def __init__(self, study: Study, data: Mapping[str, Any]) -> None:
        super().__init__(data, label_suffix="")
        self.study = study
        choices = {"run": runs_of(study), "set": study.trace_sets, "release": study.releases}
        for name, rows in choices.items():
            self._choice(name).queryset = rows.all()  # type: ignore[attr-defined]

    def analysis(self, viewer: Access | None = None) -> Analysis:
        if not self.is_valid():
            raise Refused(self._problem(next(iter(self.errors))))
        chosen = self.cleaned_data
        scope = Scope(self.study, chosen["set"], chosen["run"], chosen["release"], viewer)
        return Analysis(scope, chosen["precision"] or DEFAULT_PRECISION)

    def _choice(self, name: str) -> "forms.ModelChoiceField[Any]":
        field = self.fields[name]
        assert isinstance(field, forms.ModelChoiceField)
        return field

    def _problem(self, name: str) -> str:
        if name == "precision":
            return "Give the precision in percentage points, from 0.1 to 50."
        known = ", ".join(map(str, self._choice(name).queryset or ())) or "none"
        return f"The study {self.study.slug!r} has no {name} {self.data[name]!r}. Its {name}s: {known}."


class ReviewForm(forms.Form):
    limit = forms.IntegerField(label="At most", required=False, min_value=1, max_value=10**9)
