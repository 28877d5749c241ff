from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from annotations.api.inputs import TokenAuthentication
from annotations.models import Membership, Study
from tests.builders import PASSWORD

pytestmark = pytest.mark.django_db


@pytest.fixture
def add_user(monkeypatch):
    def run(*arguments, stdin=""):
        monkeypatch.setattr("sys.stdin", StringIO(stdin))
        out, err = StringIO(), StringIO()
        call_command("add_user", *arguments, stdout=out, stderr=err)
        return out.getvalue().splitlines(), err.getvalue()

    return run


def test_it_prints_a_generated_password_and_then_the_token(add_user):
    lines, warnings = add_user("ann", "--study", "pets", "--role", "annotator", "--token")

    user, _ = TokenAuthentication().authenticate_credentials(lines[-1])
    assert lines[0] == "Created ann, annotator in pets."
    assert user.check_password(lines[1].removeprefix("Password: "))
    assert Study.objects.get(slug="pets").guidelines.count() == 1
    assert warnings == "There is no study 'pets' yet, so it is being created.\n"


def test_running_it_again_adds_roles_and_leaves_the_password_alone(add_user, ann):
    lines, _ = add_user("ann", "--study", "pets", "--role", "adjudicator", "--role", "annotator")
    add_user("ann", "--password-stdin", stdin=PASSWORD)

    assert lines == ["Updated ann, annotator and adjudicator in pets."]
    assert User.objects.get().password == ann.user.password


def test_it_reads_the_password_from_standard_input(add_user):
    lines, _ = add_user("root", "--admin", "--password-stdin", stdin="\ufeff two  spaces \r\n")

    assert User.objects.get(is_superuser=True).check_password(" two  spaces ")
    assert lines == ["Created root, site administrator."]


def test_an_account_without_a_password_gets_one(add_user):
    User.objects.create_user("imported")

    lines, _ = add_user("imported")

    assert User.objects.get().check_password(lines[1].removeprefix("Password: "))


def test_it_warns_of_a_weak_password(add_user):
    assert "too short" in add_user("ann", "--password-stdin", stdin="abc\n")[1]


@pytest.mark.parametrize("more", [["--admin"], ["--study", "pets", "--role", "researcher"]])
def test_it_warns_that_an_annotator_who_sees_everything_is_not_blind(add_user, ann, more):
    assert "not blind" in add_user("ann", *more)[1]


@pytest.mark.parametrize(
    ("arguments", "message", "status"),
    [
        (["cy", "--study", "new"], "go together", 2),
        (["cy", "--role", "annotator"], "go together", 2),
        (["cy", "--study", "no good", "--role", "annotator"], "Cannot create the study", 1),
        (["c y", "--study", "new", "--role", "annotator"], "cannot be a username", 1),
        (["ANN"], "already an account called 'ann'", 1),
        (["cy", "--password-stdin"], "password is empty", 1),
    ],
)
def test_a_refusal_writes_nothing(add_user, ann, arguments, message, status):
    with pytest.raises(CommandError, match=message) as refusal:
        add_user(*arguments)

    assert refusal.value.returncode == status
    assert [model.objects.count() for model in (User, Study, Membership)] == [1, 1, 1]
