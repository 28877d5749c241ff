import pytest
from django.contrib.auth.models import User
from django.urls import reverse
from django.utils import timezone

from annotations.core.errors import Conflict
from annotations.models import Invitation, Membership, PasswordReset
from annotations.selectors.visibility import Access
from annotations.services.accounts import add_user, revoke_invitation
from annotations.services.studies import create_study
from tests.builders import PASSWORD, add_cases, label, member

NEWCOMER = {"username": "cy", "password1": PASSWORD, "password2": PASSWORD}
NEW_PASSWORD = {"new_password1": "another long one", "new_password2": "another long one"}


@pytest.fixture
def invitation(rhea, client_of):
    asked = {"roles": ["annotator", "adjudicator"], "addressee": "Cy from the lab"}
    return client_of(rhea).post(reverse("team", args=["pets"]), asked).context["secret"]


@pytest.fixture
def ask_for_reset(rhea, client_of):
    return lambda access: client_of(rhea).post(reverse("reset-link", args=["pets", access.user.pk]))


def test_a_newcomer_chooses_a_name_and_is_signed_in_with_the_roles(invitation, client, study):
    assert "rhea invites you as annotator and adjudicator" in client.get(invitation).text

    joined = client.post(invitation, NEWCOMER)

    assert joined.url == study.get_absolute_url()
    assert Access(joined.wsgi_request.user, study).roles == {"annotator", "adjudicator"}
    assert User.objects.get(username="cy").check_password(PASSWORD)
    assert client.get(invitation).status_code == 410


def test_secrets_are_not_stored(invitation, ann, ask_for_reset):
    reset = ask_for_reset(ann).context["secret"]

    assert invitation.split("/")[-2] not in str(Invitation.objects.values().get())
    assert reset.split("/")[-2] not in str(PasswordReset.objects.values().get())


def test_somebody_signed_in_adds_the_roles_to_their_own(invitation, rhea, client_of):
    client = client_of(rhea)
    client.get(invitation)
    assert Membership.objects.count() == 1

    assert "not blind" in client.post(invitation, follow=True).text
    assert Membership.objects.count() == 3


def test_a_member_who_gains_nothing_does_not_spend_the_link(invitation, study, client, client_of):
    veteran = member(study, "vera", "annotator", "adjudicator")

    assert client_of(veteran).post(invitation).status_code == 409
    assert client.get(invitation).status_code == 200


@pytest.mark.parametrize(
    "mistake",
    [{"username": "RHEA"}, {"username": "c\0y"}, {"password1": "short", "password2": "short"}],
)
def test_a_mistake_in_the_form_does_not_spend_the_link(invitation, client, mistake):
    assert client.post(invitation, NEWCOMER | mistake).context["form"].errors
    assert client.post(invitation, NEWCOMER).status_code == 302


@pytest.mark.parametrize(
    "change",
    [
        lambda: Invitation.objects.update(expires_at=timezone.now()),
        lambda: Membership.objects.update(role="adjudicator"),
        lambda: User.objects.update(is_active=False),
    ],
    ids=["expired", "issuer demoted", "issuer deactivated"],
)
def test_a_dead_invitation_makes_no_account(invitation, client, change):
    change()

    assert client.post(invitation, NEWCOMER).status_code == 410
    assert User.objects.count() == 1


def test_only_the_studys_researchers_revoke_an_invitation(invitation, rhea, client, client_of):
    pk = Invitation.objects.get().pk
    stranger = member(create_study(slug="birds"), "sam", "researcher")

    client_of(stranger).post(reverse("revoke-invitation", args=["birds", pk]))
    assert client.get(invitation).status_code == 200
    client_of(rhea).post(reverse("revoke-invitation", args=["pets", pk]))
    assert client.get(invitation).status_code == 410


def test_revoking_too_late_says_who_got_in(invitation, rhea, client):
    client.post(invitation, NEWCOMER)

    with pytest.raises(Conflict, match="cy has accepted"):
        revoke_invitation(access=rhea, invitation_id=Invitation.objects.get().pk)


def test_a_reset_link_works_once_and_ends_other_sessions(ann, ask_for_reset, client, client_of):
    old_session = client_of(ann)
    earlier, link = (ask_for_reset(ann).context["secret"] for _ in range(2))
    assert client.get(earlier).status_code == 410

    client.post(link, NEW_PASSWORD)

    assert User.objects.get(username="ann").check_password("another long one")
    assert client.get(reverse("account")).status_code == 200
    assert old_session.get(reverse("account")).status_code == 302
    assert client.get(link).status_code == 410


def test_a_reset_lifts_a_lockout(ann, ask_for_reset, client, settings):
    def sign_in(password):
        return client.post(reverse("login"), {"username": "ann", "password": password}).status_code

    assert [sign_in("wrong") for _ in range(settings.AXES_FAILURE_LIMIT)][-1] == 429
    client.post(ask_for_reset(ann).context["secret"], NEW_PASSWORD)
    client.logout()

    assert sign_in("another long one") == 302


def join_another_study():
    return member(create_study(slug="birds"), "ann", "annotator")


def label_in_another_study_and_leave():
    access = join_another_study()
    label(access, *add_cases(access.study), "1.1")
    access.study.memberships.all().delete()


def become_administrator():
    add_user(name="ann", admin=True)


BEYOND_REACH = [join_another_study, label_in_another_study_and_leave, become_administrator]


@pytest.mark.parametrize("change", BEYOND_REACH)
def test_a_researcher_cannot_reset_an_account_that_reaches_further(ann, ask_for_reset, change):
    change()

    assert ask_for_reset(ann).status_code == 403


def test_nobody_gets_round_their_old_password_with_a_link(rhea, ask_for_reset):
    assert ask_for_reset(rhea).status_code == 403


@pytest.mark.parametrize(
    "change",
    [
        *BEYOND_REACH,
        lambda: PasswordReset.objects.update(expires_at=timezone.now()),
        lambda: Membership.objects.filter(role="researcher").delete(),
        lambda: Membership.objects.filter(role="annotator").delete(),
        lambda: add_user(name="ann", password="remembered after all"),
    ],
)
def test_a_reset_link_is_checked_again_when_used(ann, ask_for_reset, client, change):
    link = ask_for_reset(ann).context["secret"]
    change()

    assert client.post(link, NEW_PASSWORD).status_code == 410
    assert not User.objects.get(username="ann").check_password("another long one")
