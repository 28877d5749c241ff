"""The forms that create a study and edit its settings, sets and guideline."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.forms import BoundField
from django.http import QueryDict
from django.utils.text import slugify

from annotations.core.labelling.assessment import MAX_TEXT
from annotations.core.labelling.guideline import Guidance, GuidelineText
from annotations.core.taxonomy import Outcome
from annotations.forms.assessments import TextField
from annotations.forms.editing import EditForm
from annotations.models import Guideline, Study, TraceSet
from annotations.selectors.cases import categories
from annotations.services.imports import trace_sets
from annotations.services.settings import SETTINGS


class NewStudyForm(forms.ModelForm[Study]):
    slug = forms.SlugField(
        label="Short name (optional)",
        max_length=50,
        required=False,
        help_text="For addresses and commands; by default it is made from the name. It is part of "
        "every case id, so it never changes.",
        error_messages={"invalid": "Use only a to z, digits, hyphens and underscores."},
    )

    class Meta:
        model = Study
        fields = ["name", "slug"]

    def clean_slug(self) -> str:
        name = self.cleaned_data.get("name", "")
        slug: str = self.cleaned_data["slug"] or slugify(name)[:50].strip("-")
        if name and not slug:
            raise forms.ValidationError("The name gives no short name, so type one.")
        if Study.objects.filter(slug__iexact=slug).exists():
            raise forms.ValidationError(f"Another study has this short name: {slug}.")
        return slug


class SettingsForm(EditForm, forms.ModelForm[Study]):
    # Ticks mark what is left out, so a set or category imported while the page is open stays in.
    excluded_sets = forms.ModelMultipleChoiceField(
        TraceSet.objects.none(),
        label="Sets to hold back",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    excluded_categories = forms.MultipleChoiceField(
        label="Categories to hold back", required=False, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = Study
        fields = SETTINGS
        labels = {"lease_minutes": "Lease (minutes)"}
        help_texts = {
            "labels_per_case": "Changing it loses no label. Raise it, and gold that rests on fewer "
            "labels waits for another; decisions stand.",
            "show_system": "Knowing the system can sway a label.",
        }

    def __init__(self, data: Any, study: Study) -> None:
        # Validation writes to the instance, so it gets a copy of its own.
        super().__init__(data, instance=Study.objects.get(pk=study.pk))
        sets = study.trace_sets.all()
        self.initial["excluded_sets"] = [each.pk for each in sets if not each.queued]
        self.fields["excluded_sets"].queryset = sets  # type: ignore[attr-defined]
        self.fields["excluded_categories"].choices = [  # type: ignore[attr-defined]
            (name, name or "No category")
            for name in sorted({*categories(study), *study.excluded_categories})
        ]

    def clean_check_rate(self) -> int:
        return self.cleaned_data["check_rate"] or 0


class TraceSetForm(EditForm, forms.ModelForm[TraceSet]):
    class Meta:
        model = TraceSet
        fields = trace_sets.FIELDS
        field_classes = {"retrieval": TextField, "answer_prompt": TextField}
        widgets = {
            "retrieval": forms.Textarea({"rows": 2}),
            "answer_prompt": forms.Textarea({"rows": 5}),
        }
        help_texts = {
            "condition": "What the answering model was given.",
            "group": "An audit compares this set with the zero-shot and chat-history sets of the "
            "same group: one answering model on one task.",
        }


def _text(label: str, rows: int, **options: Any) -> TextField:
    widget = forms.Textarea({"rows": rows})
    return TextField(label=label, widget=widget, max_length=MAX_TEXT, **options)


class GuidelineForm(EditForm):
    based_on = forms.IntegerField(widget=forms.HiddenInput)
    decision_path = _text("Decision path", 8, help_text="One step a line.")
    rules = _text("Rules", 12, help_text="One rule a line.")
    tags = _text("Tags", 4, required=False, help_text="One a line, as “name: definition”.")

    def __init__(self, data: QueryDict | None, *, guideline: Guideline) -> None:
        text = guideline.text
        super().__init__(data, initial={"based_on": guideline.version, **text.model_dump()})
        for outcome, guidance in text.outcomes.items():
            for part, words in guidance:
                self.fields[f"{outcome.name}_{part}"] = _text(part.capitalize(), 4, initial=words)

    def outcome_fields(self) -> Iterator[tuple[Outcome, list[BoundField]]]:
        for outcome in Outcome:
            yield outcome, [self[f"{outcome.name}_{part}"] for part in Guidance.model_fields]

    def text(self) -> GuidelineText:
        data, parts = self.cleaned_data, Guidance.model_fields
        outcomes = {
            outcome: Guidance(**{part: data[f"{outcome.name}_{part}"] for part in parts})
            for outcome in Outcome
        }
        return GuidelineText.model_validate(data | {"outcomes": outcomes})
