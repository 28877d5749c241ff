from django import forms

from annotations.models import Role

DUTIES = {
    Role.ANNOTATOR: "labels cases, blind to the others",
    Role.ADJUDICATOR: "decides disputes",
    Role.RESEARCHER: "runs the study and sees everything",
}


class RolesForm(forms.Form):
    roles = forms.TypedMultipleChoiceField(
        choices=[(role.value, f"{role.label}: {duty}") for role, duty in DUTIES.items()],
        coerce=Role,
        widget=forms.CheckboxSelectMultiple,
        help_text="Somebody who is both annotator and researcher is not blind.",
        error_messages={"required": "Choose at least one role."},
    )


class InvitationForm(RolesForm):
    addressee = forms.CharField(
        label="Who it is for (optional)",
        max_length=100,
        required=False,
        help_text="A reminder for the study's researchers.",
    )
