from typing import Any

from django import forms
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User

NAME_HELP = "Your team sees it beside your labels, and it stays. Letters, digits and @ . + - _"


class SignUpForm(UserCreationForm[User]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].help_text = NAME_HELP
        self.fields["password2"].help_text = ""


class TokenForm(forms.Form):
    name = forms.CharField(label="What the token is for", max_length=100)
