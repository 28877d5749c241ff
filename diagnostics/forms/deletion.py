from typing import Any

from django import forms

from annotations.services.deletion.plans import DeletionPlan


class DeletionForm(forms.Form):
    seen = forms.IntegerField(widget=forms.HiddenInput)
    name = forms.CharField(required=False, widget=forms.TextInput({"autocomplete": "off"}))

    def __init__(self, data: Any, plan: DeletionPlan) -> None:
        super().__init__(data, initial={"seen": plan.extent})
        self.wanted = plan.name.strip()
        self.fields["name"].label = f"Type “{self.wanted}” to confirm"
        if not (plan.peoples_work or plan.counts["gold label"] or plan.whole_study):
            del self.fields["name"]

    def clean_name(self) -> str:
        if self.cleaned_data["name"] != self.wanted:
            raise forms.ValidationError("This is not its name, so nothing was deleted.")
        return self.wanted
