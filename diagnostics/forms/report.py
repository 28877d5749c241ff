from collections.abc import Mapping
from typing import Any

from django import forms
from django.db.models import QuerySet

from annotations.core.errors import Refused
from annotations.models import Study
from annotations.selectors.visibility import Access
from diagnostics.core.report.statistics.correction import DEFAULT_PRECISION
from diagnostics.selectors.report.analysis import Analysis
from diagnostics.selectors.report.rows import ReportScope
from diagnostics.selectors.runs import runs_of

_WORDING = {"run": ("Run", None), "set": ("Trace set", "All sets"), "release": ("Gold", "Current")}


class ScopeForm(forms.Form):
    """What findings are about. The admin, the API and `report` all take these four."""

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
        self.named: dict[str, QuerySet[Any]] = {
            "run": runs_of(study),
            "set": study.trace_sets.all(),
            "release": study.releases.all(),
        }
        for name, (label, unchosen) in _WORDING.items():
            self.fields[name] = forms.ModelChoiceField(
                self.named[name],
                label=label,
                empty_label=unchosen,
                required=False,
                to_field_name="name",
            )
        self.order_fields(list(self.named))

    def analysis(self, viewer: Access | None = None) -> Analysis:
        if not self.is_valid():
            raise Refused(self._problem(next(iter(self.errors))))
        chosen = self.cleaned_data
        scope = ReportScope(self.study, chosen["set"], chosen["run"], chosen["release"], viewer)
        return Analysis(scope, chosen["precision"] or DEFAULT_PRECISION)

    def _problem(self, name: str) -> str:
        if name == "precision":
            return "Give the precision in percentage points, from 0.1 to 50."
        known = ", ".join(map(str, self.named[name])) or "none"
        asked = f"{name} {self.data[name]!r}"
        return f"The study {self.study.slug!r} has no {asked}. Its {name}s: {known}."


class ReviewForm(forms.Form):
    limit = forms.IntegerField(label="At most", required=False, min_value=1, max_value=10**9)
