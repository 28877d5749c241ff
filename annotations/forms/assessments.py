"""The forms that the labelling and discussion pages post."""

from typing import Any, cast

from django import forms
from django.http import QueryDict

from annotations.core.errors import Refused
from annotations.core.labelling.assessment import MAX_TEXT, Assessment
from annotations.core.taxonomy import Outcome
from annotations.forms.editing import EditForm

A_DAY = 24 * 60 * 60


class TextField(forms.CharField):
    def to_python(self, value: Any) -> str:
        """Browsers send line breaks as CRLF."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


class NoteForm(forms.Form):
    note = TextField(required=False, max_length=MAX_TEXT)
    version = forms.IntegerField()
    """Of the case or the label, as the page showed it."""

    def checked(self) -> dict[str, Any]:
        """The cleaned data. A refusal leaves the page as it is, input and all."""
        for name, errors in self.errors.items():
            raise Refused(f"{self[name].label}: {errors[0]}")
        return self.cleaned_data


class PrecedentForm(EditForm, NoteForm):
    def present(self) -> dict[str, Any]:
        return {"note": self.initial["note"]}


class AssessmentForm(NoteForm):
    outcome = forms.CharField(error_messages={"required": "Choose one first."})

    def assessment(self) -> Assessment:
        """`Assessment` checks the other fields, so a new one needs no line here."""
        sent = cast(QueryDict, self.data)
        given: dict[str, Any] = {
            name: sent.getlist(name) if field.default == () else sent.get(name)
            for name, field in Assessment.model_fields.items()
        }
        given["note"] = self.checked()["note"]
        if given["outcome"] != Outcome.UNJUDGEABLE:
            del given["unjudgeable_reason"]
        return Assessment.checked(**given)

    def statement(self) -> dict[str, Any]:
        return {"assessment": self.assessment(), "seen_version": self.checked()["version"]}


class LabelForm(AssessmentForm):
    aids = forms.BooleanField(required=False)
    seconds = forms.FloatField(required=False, min_value=0)
    guideline_version = forms.IntegerField(min_value=1, max_value=2**31 - 1)

    def statement(self) -> dict[str, Any]:
        data = self.checked()
        return super().statement() | {
            "aids": data["aids"],
            "seconds": data["seconds"] and min(data["seconds"], A_DAY),
            "seen_guideline": data["guideline_version"],
        }
