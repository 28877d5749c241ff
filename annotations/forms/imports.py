from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.core.files.uploadedfile import UploadedFile

from annotations.core.importing.traces.results.mapping import FIELDS
from annotations.core.probes.marks import Condition
from annotations.models import Source, Upload, choices_of
from annotations.services.imports.staging import DEFAULT_SET
from annotations.services.imports.uploads import Choices


class SeveralFiles(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = SeveralFiles

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile[bytes]]:
        clean_one = super().clean
        return [clean_one(file) for file in data or [None]]


class UploadForm(forms.Form):
    chosen = FilesField(
        label="Files",
        help_text="One or several files of one kind. You see what they hold before anything is "
        "imported.",
    )


class ChoicesForm(forms.Form):
    """Dialogues need no more than this."""

    skip_invalid = forms.BooleanField(
        required=False, label="Leave out the conflicting and invalid records, and import the rest"
    )

    def choices(self) -> Choices:
        return Choices(**self.cleaned_data)


class TraceChoicesForm(ChoicesForm):
    trace_set = forms.CharField(
        max_length=100,
        widget=forms.TextInput({"list": "trace-sets"}),
        help_text="One configuration of one memory system. A new name makes a new set.",
    )
    system = forms.CharField(
        max_length=200, required=False, help_text="Blank takes it from the files or the set."
    )
    base_model = forms.CharField(
        max_length=200, required=False, help_text="The model that answered."
    )
    condition = forms.ChoiceField(
        choices=[("", "Keep the set's condition (Memory for a new set)"), *choices_of(Condition)],
        required=False,
    )
    group = forms.CharField(
        max_length=100, required=False, help_text="The audit compares the sets of one group."
    )


class ResultChoicesForm(TraceChoicesForm):
    """For a harness's results, whose fields are picked from the file's own paths."""

    NONE = "-"

    def __init__(
        self, data: Any, *, initial: dict[str, Any], layouts: list[dict[str, Any]]
    ) -> None:
        given = {
            f"path_{name}": path or self.NONE for name, path in initial.get("paths", {}).items()
        }
        super().__init__(data, initial=initial | given)
        paths = {path: value for each in layouts for path, value in each["paths"].items()}
        taken = {use["name"]: use["path"] for each in layouts for use in each["fields"]}
        lists = {initial.get("records", ""), *(key for each in layouts for key in each["records"])}
        self.fields["records"] = self._pick(
            "Records under", "Anywhere", {key: key for key in sorted(lists - {""})}
        )
        for name in FIELDS:
            listed = {path: f"{path}: {value[:40]}" for path, value in paths.items()}
            listed |= {} if name in ("question", "response") else {self.NONE: "The file has none"}
            usual = f"As found: {taken[name]}" if name in taken else "None found"
            self.fields[f"path_{name}"] = self._pick(
                name.replace("_", " ").capitalize(), usual, listed
            )
        words = [
            *(word for each in layouts for word in each.get("verdicts", ())),
            *initial.get("right", ()),
        ]
        if words:
            self.fields["right"] = forms.MultipleChoiceField(
                label="Verdicts that mean right",
                choices={word: word for word in words},
                required=False,
                widget=forms.CheckboxSelectMultiple,
            )
            self.order_fields(["right"])

    def _pick(self, label: str, usual: str, listed: dict[str, str]) -> forms.ChoiceField:
        widget = forms.Select({"data-previews": True})
        return forms.ChoiceField(
            label=label, choices={"": usual} | listed, required=False, widget=widget
        )

    def choices(self) -> Choices:
        data = dict(self.cleaned_data)
        picked = {name: path for name in FIELDS if (path := data.pop(f"path_{name}"))}
        paths = {name: "" if path == self.NONE else path for name, path in picked.items()}
        return Choices(**data, paths=paths)


class LabelChoicesForm(ChoicesForm):
    store_as = forms.ChoiceField(
        choices=[
            ("gold", "Gold, which settles the cases"),
            ("annotator", "One annotator's labels"),
            ("each_annotator", "Each person's own labels, by the annotator column"),
        ],
        widget=forms.RadioSelect,
    )
    annotator = forms.CharField(
        max_length=150,
        required=False,
        validators=[UnicodeUsernameValidator()],
        help_text="Their user name. The import gives them no role, and an unknown name gets an "
        "account that cannot sign in.",
    )
    trace_set = forms.CharField(
        max_length=100,
        required=False,
        widget=forms.TextInput({"list": "trace-sets"}),
        help_text="Needed where the files' keys fit cases in several sets.",
    )
    create_cases = forms.BooleanField(required=False, label="Create cases for labels with no trace")

    def clean(self) -> dict[str, Any]:
        store_as, named = self.cleaned_data.pop("store_as", ""), self.data.get("annotator", "")
        if store_as == "annotator" and not named.strip():
            self.add_error("annotator", "Name the annotator whose labels these are.")
        if store_as == "gold" and named.strip():
            self.add_error("annotator", "Gold has no annotator, so leave this blank.")
        if store_as == "each_annotator" and named.strip():
            self.add_error("annotator", "The table names the annotators, so leave this blank.")
        return self.cleaned_data | {"each_annotator": store_as == "each_annotator"}


def choices_form(upload: Upload, data: Mapping[str, Any] | None = None) -> ChoicesForm:
    initial = dict(upload.choices)
    if upload.kind == Source.Kind.TRACES:
        initial = {"trace_set": DEFAULT_SET} | initial
        if upload.layouts:
            return ResultChoicesForm(data, initial=initial, layouts=upload.layouts)
        return TraceChoicesForm(data, initial=initial)
    if upload.kind == Source.Kind.LABELS:
        store_as = next(filter(initial.get, ("annotator", "each_annotator")), "gold")
        return LabelChoicesForm(data, initial={"store_as": store_as} | initial)
    return ChoicesForm(data, initial=initial)
