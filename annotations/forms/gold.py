from typing import Any

from django import forms
from django.contrib.auth.models import User

from annotations.core.errors import Refused
from annotations.core.exporting.tables import FileFormat
from annotations.models import Release, Study, TraceSet, choices_of
from annotations.selectors.exports import ExportRequest
from annotations.selectors.team import annotators


class SetForm(forms.Form):
    """Narrows a page or an export to one trace set."""

    set = forms.ModelChoiceField(
        TraceSet.objects.none(),
        to_field_name="name",
        required=False,
        label="Trace set",
        empty_label="All sets",
        error_messages={"invalid_choice": "The study has no such trace set."},
    )

    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.study = study
        self.fields["set"].queryset = study.trace_sets.all()  # type: ignore[attr-defined]

    def checked(self) -> dict[str, Any]:
        """The cleaned data. These forms are all menus, so only an edited address can be wrong."""
        if not self.is_valid():
            raise Refused(" ".join(f"{name}: {errors[0]}" for name, errors in self.errors.items()))
        return self.cleaned_data


class GoldCsvForm(SetForm):
    release = forms.ModelChoiceField(
        Release.objects.none(),
        to_field_name="name",
        required=False,
        empty_label="Current state",
        error_messages={"invalid_choice": "The study has no such release."},
    )
    # A checkbox would read "0" as true.
    pseudonymise = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(study, *args, **kwargs)
        self.fields["release"].queryset = study.releases.all()  # type: ignore[attr-defined]

    def export_request(self) -> ExportRequest:
        asked = self.checked()
        return ExportRequest(
            study=self.study,
            kind=asked.get("kind") or "gold",
            file_format=FileFormat(asked["format"]) if asked.get("format") else None,
            trace_set=asked["set"],
            release=asked["release"],
            pseudonymise=asked["pseudonymise"],
        )


class ExportForm(GoldCsvForm):
    kind = forms.ChoiceField(
        label="Content",
        required=False,
        choices=[("gold", "Gold"), ("labels", "Individual labels"), ("history", "Whole history")],
    )
    format = forms.ChoiceField(required=False, choices=choices_of(FileFormat))
    pseudonymise = forms.BooleanField(
        required=False,
        label="Pseudonymise annotators and adjudicators",
        help_text="Names that people typed into notes and rationales stay.",
    )


class ReleaseForm(forms.Form):
    name = forms.CharField(max_length=50, help_text="Such as v1.0.")
    pseudonymise = forms.BooleanField(
        required=False,
        label="Freeze pseudonyms in place of names",
        help_text="This is for the CSV. The archive always has pseudonyms.",
    )
    without_traces = forms.BooleanField(required=False, label="Leave the traces out of the archive")


SEND_BACK = {"none": "No case", "disputed": "The disputed cases", "all": "All cases"}


class RoundForm(forms.Form):
    name = forms.CharField(max_length=50, help_text="Such as “pilot 2” or “main”.")
    relabel = forms.ChoiceField(
        label="Send back to be labelled again", initial="none", widget=forms.RadioSelect
    )
    limit = forms.IntegerField(
        label="Limit it to its first cases",
        required=False,
        help_text="A number, such as 30 for a pilot. Cases that are sent back come first.",
    )
    labels_per_case = forms.IntegerField(
        required=False, help_text="For this round only. Leave it empty for the study's setting."
    )

    def __init__(self, data: Any, *, chosen: bool) -> None:
        super().__init__(data, initial={"relabel": "chosen"} if chosen else {})
        more = {"chosen": "The cases that you chose in the case browser"} if chosen else {}
        self.fields["relabel"].choices = SEND_BACK | more  # type: ignore[attr-defined]


class SetAsideForm(forms.Form):
    annotator = forms.ModelChoiceField(User.objects.none(), to_field_name="username")
    since = forms.DateField(
        required=False,
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        help_text="The first day, in UTC. Leave it empty for all their labels.",
    )
    reason = forms.CharField(max_length=500, help_text="Data cards print it, so leave out names.")

    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["annotator"].queryset = annotators(study)  # type: ignore[attr-defined]
