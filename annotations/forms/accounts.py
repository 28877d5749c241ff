"""The forms for accounts, roles and invitations."""

from typing import Any

from django import forms
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.db.models import QuerySet

from annotations.forms.assessments import A_DAY
from annotations.forms.editing import EditForm
from annotations.models import Membership, Role, TimeSpent
from annotations.selectors.visibility import Access

NAME_HELP = "Your team sees it beside your labels, and it stays. Letters, digits and @ . + - _"
DUTIES = {
    Role.ANNOTATOR: "labels cases, blind to the others",
    Role.ADJUDICATOR: "decides disputes",
    Role.RESEARCHER: "runs the study and sees everything",
}


class SignUpForm(UserCreationForm[User]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].help_text = NAME_HELP
        self.fields["password2"].help_text = ""


class TokenForm(forms.Form):
    name = forms.CharField(label="What the token is for", max_length=100)


class RolesForm(forms.Form):
    roles = forms.TypedMultipleChoiceField(
        choices=[(role.value, f"{role.label}: {duty}") for role, duty in DUTIES.items()],
        coerce=Role,
        widget=forms.CheckboxSelectMultiple,
        help_text="Somebody who is both annotator and researcher is not blind.",
        error_messages={"required": "Choose at least one role."},
    )


class MemberForm(EditForm, RolesForm, forms.ModelForm[Membership]):
    sets = forms.TypedMultipleChoiceField(
        label="Only these sets", coerce=int, required=False, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = Membership
        fields = ["quota", "sets", "passed"]
        labels = {"passed": "Let them label, whatever their result in practice"}

    def __init__(self, data: Any, roles: list[Role], member: Access) -> None:
        super().__init__(data, initial={"roles": roles}, instance=member.terms)
        sets = member.study.trace_sets.values_list("pk", "name")
        self.fields["sets"].choices = sets  # type: ignore[attr-defined]


class TimeForm(forms.Form):
    activity = forms.ChoiceField(choices=TimeSpent._meta.get_field("activity").choices or ())
    seconds = forms.FloatField(min_value=0, max_value=A_DAY)


class InvitationForm(RolesForm):
    addressee = forms.CharField(
        label="Who it is for (optional)",
        max_length=100,
        required=False,
        help_text="A reminder for the study's researchers.",
    )

    def __init__(self, *args: Any, unclaimed: QuerySet[User], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if unclaimed.exists() or self.data.get("account"):
            self.fields["account"] = forms.ModelChoiceField(
                unclaimed,
                label="Their imported labels (optional)",
                required=False,
                empty_label="None",
                help_text="They take the account that the import made, with its name and labels.",
            )
