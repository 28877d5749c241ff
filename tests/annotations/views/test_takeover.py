"""No researcher gains an account by importing labels, or keeps one unseen by a reset link."""

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse

from annotations.core.importing.inputs import InputFile
from annotations.core.importing.labels import LabelRow
from annotations.core.labelling.assessment import Assessment
from annotations.selectors.visibility import Access
from annotations.services.accounts import add_user
from annotations.services.imports.labels import import_labels
from annotations.services.rounds import RELABEL, open_round
from annotations.services.studies import change_roles, create_study
from tests.builders import PASSWORD, add_cases, member

STUDIES = "/api/v1/studies/"
TEAM = "/studies/pets/team/"
ACCOUNT = "/accounts/me/"


def twice(password):
    return {"new_password1": password, "new_password2": password}


def import_as(name, study):
    [case] = add_cases(study)
    rows = [LabelRow(Assessment(outcome="2.3"), source_key=case.source_key)]
    import_labels(study=study.slug, inputs=[InputFile("labels.csv", rows)], annotator=name)
    return User.objects.get(username=name)


@pytest.fixture
def researcher(rhea, client_of):
    return client_of(rhea)


def ask_for_reset(client, user):
    return client.post(reverse("reset-link", args=["pets", user.pk]))


def use_reset(client, user, password="the link's password"):
    browser = Client()
    browser.post(ask_for_reset(client, user).context["secret"], twice(password))
    return browser


def invite(client, user):
    return client.post(TEAM, {"roles": ["annotator"], "account": user.pk})


def test_an_import_puts_no_account_within_a_researchers_reach(study, researcher):
    add_user(name="vic", password=PASSWORD)
    vic = import_as("vic", study)

    assert ask_for_reset(researcher, vic).status_code == 404
    promoted = researcher.post(reverse("member", args=["pets", vic.pk]), {"roles": "annotator"})
    assert promoted.status_code == 404
    assert "account" in invite(researcher, vic).context["form"].errors


def test_a_removed_member_stays_out_and_stays_listed(study, ann, rhea, researcher, client_of):
    change_roles(access=rhea, user=ann.user, roles=[])
    import_as("ann", study)

    assert client_of(ann).get(reverse("label", args=["pets"])).status_code == 404
    assert list(researcher.get(TEAM).context["outsiders"]) == [ann.user]
    assert "?annotator=ann" in researcher.get(study.get_absolute_url()).text


def test_labels_imported_elsewhere_in_a_members_name_do_not_bar_a_reset(ann, researcher):
    import_as("ann", create_study(slug="birds"))

    assert ask_for_reset(researcher, ann.user).status_code == 200


def test_a_reset_revokes_the_accounts_tokens_and_no_others(ann, bob, researcher, api_of):
    own, other = api_of(ann), api_of(bob)
    link = ask_for_reset(researcher, ann.user).context["secret"]
    assert own.get(STUDIES).status_code == 200

    Client().post(link, twice("the link's password"))

    assert (own.get(STUDIES).status_code, other.get(STUDIES).status_code) == (401, 200)


def on_page(address):
    def change(browser, old, new):
        assert browser.post(address, twice(new) | {"old_password": old}).status_code == 302

    return change


def in_the_shell(browser, old, new):
    add_user(name="cy", password=new)


@pytest.mark.parametrize(
    "change", [on_page(ACCOUNT), on_page("/admin/password_change/"), in_the_shell]
)
def test_a_token_made_under_a_links_password_ends_with_it(study, researcher, api_of, change):
    cy = member(study, "cy", "researcher")
    browser = use_reset(researcher, cy.user)
    planted = api_of(cy)

    change(browser, "the link's password", "the owner's password")
    own = api_of(cy)
    change(browser, "the owner's password", "the owner's next one")

    assert (planted.get(STUDIES).status_code, own.get(STUDIES).status_code) == (401, 200)


def test_the_owner_sees_who_issued_each_link(study, ann, researcher, client_of):
    link = ask_for_reset(researcher, ann.user).context["secret"]
    assert "rhea has issued a reset link" in client_of(ann).get(ACCOUNT).text
    assert "rhea issued this link" in Client().get(link).text

    Client().post(link, twice("the link's password"))
    browser = use_reset(client_of(member(study, "sam", "researcher")), ann.user)
    User.objects.get(username="rhea").delete()

    page = browser.get(ACCOUNT).text
    assert "has issued" not in page
    assert page.index(">sam<") < page.index(">rhea<")


def test_an_invitation_hands_an_imported_account_to_its_person_once(study, researcher, client):
    guest = import_as("guest", study)
    link, spare = (invite(researcher, guest).context["secret"] for _ in range(2))
    assert "<strong>guest</strong>" in client.get(link).text
    assert client.post(link, twice("short")).context["form"].errors

    assert client.post(link, twice(PASSWORD)).url == study.get_absolute_url()

    assert Access(guest, study).roles == {"annotator"}
    assert client.get(reverse("my-labels", args=["pets"])).context["user"] == guest
    assert Client().post(spare, twice("somebody else's")).status_code == 410
    assert User.objects.get(username="guest").check_password(PASSWORD)


@pytest.mark.parametrize(
    "change",
    [
        lambda: import_as("guest", create_study(slug="birds")),
        lambda: member(create_study(slug="birds"), "guest", "annotator"),
        lambda: add_user(name="guest", password=PASSWORD),
        lambda: User.objects.filter(username="guest").update(is_superuser=True),
        lambda: User.objects.filter(username="guest").update(is_active=False),
    ],
    ids=["labels elsewhere", "role elsewhere", "has an owner", "administrator", "deactivated"],
)
def test_an_imported_account_that_reaches_further_is_not_handed_over(study, researcher, change):
    guest = import_as("guest", study)
    link = invite(researcher, guest).context["secret"]
    change()

    assert Client().post(link, twice(PASSWORD)).status_code == 410
    assert "account" in invite(researcher, guest).context["form"].errors


def test_an_imported_account_is_handed_over_after_its_labels_were_sent_back(study, researcher):
    guest = import_as("guest", study)
    link = invite(researcher, guest).context["secret"]
    open_round(study=study, name="main", relabel=RELABEL["all"])

    assert list(researcher.get(TEAM).context["outsiders"]) == [guest]
    assert Client().post(link, twice(PASSWORD)).status_code == 302
