"""The forms that the labelling and discussion pages post."""

from typing import Any, TypeVar, cast

from django import forms
from django.http import HttpRequest, QueryDict

from annotations.core.errors import Conflict, Refused
from annotations.core.labelling.assessment import MAX_TEXT, Assessment
from annotations.core.taxonomy import Outcome
from annotations.forms.editing import EditForm
from annotations.models import choices_of

A_DAY = 24 * 60 * 60


class TextField(forms.CharField):
    def to_python(self, value: Any) -> str:
        """Browsers send line breaks as CRLF."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


class NoteForm(forms.Form):
    """Carries who opened the page, as another person may have signed in since."""

    author = forms.IntegerField()
    note = TextField(required=False, max_length=MAX_TEXT)


class PrecedentForm(EditForm, NoteForm):
    def present(self) -> dict[str, Any]:
        return {"note": self.initial["note"]}


class VersionedNoteForm(NoteForm):
    version = forms.IntegerField()


class AssessmentForm(VersionedNoteForm):
    outcome = forms.ChoiceField(
        choices=choices_of(Outcome), error_messages={"required": "Choose one first."}
    )

    def assessment(self) -> Assessment:
        """`Assessment` checks the other fields, so a new one needs no line here."""
        sent = cast(QueryDict, self.data)
        given: dict[str, Any] = {
            name: sent.getlist(name) if field.default == () else sent.get(name)
            for name, field in Assessment.model_fields.items()
        }
        given["note"] = self.cleaned_data["note"]
        if given["outcome"] != Outcome.UNJUDGEABLE:
            del given["unjudgeable_reason"]
        return Assessment.checked(**given)

    def statement(self) -> dict[str, Any]:
        return {"assessment": self.assessment(), "seen_version": self.cleaned_data["version"]}


class LabelForm(AssessmentForm):
    aids = forms.BooleanField(required=False)
    seconds = forms.FloatField(required=False, min_value=0)
    guideline_version = forms.IntegerField(min_value=1, max_value=2**31 - 1)

    def statement(self) -> dict[str, Any]:
        data = self.cleaned_data
        return {
            "assessment": self.assessment(),
            "aids": data["aids"],
            "seconds": data["seconds"] and min(data["seconds"], A_DAY),
            "seen_guideline": data["guideline_version"],
            "seen_revision": data["version"],
        }


Form = TypeVar("Form", bound=NoteForm)


def posted(form_class: type[Form], request: HttpRequest, **initial: object) -> Form:
    """The valid form. A refusal leaves the page as it is, input and all."""
    form = form_class(request.POST, initial=initial)
    for name, errors in form.errors.items():
        raise Refused(f"{form[name].label}: {errors[0]}")
    check_page_owner(request, str(form.cleaned_data["author"]))
    return form


def check_page_owner(request: HttpRequest, owner: str) -> None:
    """An old tab must not read or write in the name of somebody who has signed in since."""
    if owner != str(request.user.pk):
        raise Conflict(
            f"You are now signed in as {request.user}, who did not open this page. "
            f"Sign in as before in a new tab, or reload to work as {request.user}."
        )
