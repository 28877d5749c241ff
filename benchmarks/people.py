"""Runs inside an installation, to sign many people in without hashing a password for each."""

import json

from django.contrib.auth.models import User
from django.test import Client

from annotations.models import Study
from annotations.services.accounts import account_named, create_token
from tests.builders import member


def add(slug: str, role: str, count: int) -> None:
    study, people = Study.objects.get(slug=slug), []
    for _ in range(count):
        user = account_named(f"{role}{User.objects.count()}")
        member(study, user.username, role)
        browser = Client()
        browser.force_login(user, "django.contrib.auth.backends.ModelBackend")
        token = create_token(user=user, name="benchmark")
        people.append({"id": user.pk, "session": browser.session.session_key, "token": token})
    print(json.dumps(people))
