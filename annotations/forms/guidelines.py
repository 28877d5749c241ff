from collections.abc import Iterator
from typing import Any

from django import forms
from django.forms import BoundField
from django.http import QueryDict

from annotations.core.labelling.assessment import MAX_TEXT
from annotations.core.labelling.guideline import Guidance, GuidelineText
from annotations.core.taxonomy import Outcome
from annotations.forms.assessments import TextField
from annotations.forms.editing import EditForm
from annotations.models import Guideline


def _text(label: str, rows: int, **options: Any) -> TextField:
    widget = forms.Textarea({"rows": rows})
    return TextField(label=label, widget=widget, max_length=MAX_TEXT, **options)


class GuidelineForm(EditForm):
    based_on = forms.IntegerField(widget=forms.HiddenInput)
    decision_path = _text("Decision path", 8, help_text="One step a line.")
    rules = _text("Rules", 12, help_text="One rule a line.")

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
        data = self.cleaned_data
        outcomes = {
            outcome: Guidance(
                **{part: data[f"{outcome.name}_{part}"] for part in Guidance.model_fields}
            )
            for outcome in Outcome
        }
        return GuidelineText(
            decision_path=data["decision_path"], rules=data["rules"], outcomes=outcomes
        )
