from django.contrib.auth.models import User
from django.urls import reverse

from annotations.models import ApiToken
from annotations.models.credentials import secret_digest
from tests.builders import PASSWORD


def test_changing_the_password_needs_the_old_one_and_keeps_this_session(ann, client_of):
    client = client_of(ann)
    new = {"new_password1": "another long one", "new_password2": "another long one"}

    assert "incorrectly" in client.post(reverse("account"), new | {"old_password": "no"}).text
    done = client.post(reverse("account"), new | {"old_password": PASSWORD}, follow=True)

    assert "Your password is changed" in done.text
    assert done.redirect_chain == [(reverse("account"), 302)]
    assert User.objects.get().check_password("another long one")


def test_a_token_is_shown_once_and_revoked_only_by_its_owner(ann, bob, client_of):
    client = client_of(ann)
    shown = client.post(reverse("new-token"), {"name": "<b>nightly</b>"})
    secret = shown.context["secret"]
    token = ApiToken.objects.get(digest=secret_digest(secret), user=ann.user)
    listed = client.get(reverse("account")).text

    assert secret in shown.text
    assert "no-store" in shown["Cache-Control"]
    assert secret not in listed
    assert "&lt;b&gt;nightly" in listed
    client_of(bob).post(reverse("revoke-token", args=[token.pk]))
    assert ApiToken.objects.exists()
    client.post(reverse("revoke-token", args=[token.pk]))
    assert not ApiToken.objects.exists()


def test_a_token_needs_a_name(ann, client_of):
    assert "required" in client_of(ann).post(reverse("new-token"), {"name": " "}).text
    assert not ApiToken.objects.exists()
