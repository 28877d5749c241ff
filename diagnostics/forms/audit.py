from collections.abc import Mapping
from typing import Any

from django import forms

from annotations.forms.editing import EditForm
from annotations.models.columns import choices_of
from diagnostics.core.audit.checklist import Check, Line, Reply

ANSWERS = {Reply.YES.value: "Yes", Reply.NO.value: "No", Reply.UNKNOWN.value: "Take mine back"}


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
