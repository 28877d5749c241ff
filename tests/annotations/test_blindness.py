"""Every way to learn of another's label, and every way to change a blind label afterwards."""

import pytest

from annotations.core.errors import Conflict, Refused
from annotations.models import DisputeNotice, Gold, Label
from annotations.selectors.agreement import rounds_of
from annotations.services.decisions import reopen_case
from annotations.services.discussion import notice_disputes, read_discussion
from annotations.services.seats import claim_next_case, skip_case
from annotations.services.settings import change_settings
from tests.annotations.services.imports.test_labels import row, take
from tests.annotations.views.test_labelling import HTMX, LABEL, save
from tests.builders import add_cases, decide, label, member
from tests.settled import csv_rows, export
from tests.withdrawing import withdraw

PETS = "/studies/pets/"


@pytest.fixture
def case(study):
    return add_cases(study)[0]


@pytest.fixture
def disputed(case, ann, bob):
    label(ann, case, "1.1"), label(bob, case, "2.3")
    return case


@pytest.fixture(params=["inbox", "discussion", "next dispute", "ruling", "reopened ruling"])
def fixed(request, disputed, bob, judy, client_of):
    """A case on which Bob's blind label, 2.3, is fixed."""
    if request.param == "inbox":
        assert "now fixed" in client_of(bob).get(f"{PETS}inbox/").text
    elif request.param == "discussion":
        client_of(bob).get(disputed.get_absolute_url())
    elif request.param == "next dispute":
        assert disputed.public_id in client_of(bob).post(f"{PETS}inbox/next/").url
    else:
        decide(judy, disputed, "3.1")
    if request.param == "reopened ruling":
        reopen_case(access=judy, case=disputed, rationale="Look again.")
    return disputed


def blind_label(access):
    return Label.objects.get(annotator=access.user).blind_outcome


def test_nothing_removes_or_changes_a_fixed_blind_label(study, fixed, bob, client_of, api_of):
    client, url = client_of(bob), f"{LABEL}{fixed.public_id}/"
    api, api_url = api_of(bob), f"/api/v1/cases/{fixed.public_id}/label/"
    version = Label.objects.get(annotator=bob.user).revision_id

    assert client.post(f"{url}undo/", headers=HTMX).status_code == 409
    client.post(f"{url}skip/", headers=HTMX)
    assert api.delete(api_url).status_code == 405
    save(client, bob, url, outcome="1.1", version=version)
    for outcome in ("4.1", "4.2"):
        api.put(api_url, {"label": outcome}, "application/json")
    assert client.post(f"{url}undo/", headers=HTMX).status_code == 409
    assert take(row(outcome="1.2"), annotator="bob", skip_invalid=True).conflicting == 1

    rows = csv_rows(export("pets", "labels")[0])
    assert {each["annotator"]: each["blind_label"] for each in rows} == {"ann": "1.1", "bob": "2.3"}
    assert rounds_of(study)[0].agreement.cases == 1


def test_no_page_offers_to_undo_or_revise_a_fixed_label(fixed, bob, client_of):
    for url in (f"{LABEL}{fixed.public_id}/", f"{PETS}my-labels/"):
        page = client_of(bob).get(url).text
        assert "/undo/" not in page
        assert "Revising" not in page


def test_the_page_says_when_save_takes_a_position(disputed, bob, client_of):
    client, url = client_of(bob), f"{LABEL}{disputed.public_id}/"
    before = client.get(url)
    assert "Revising your blind label" in before.text
    assert "/undo/" in before.text

    client.get(f"{PETS}inbox/")
    assert "Save position" in client.get(url).text
    # The tab that was opened first still promises a revision.
    after = save(client, bob, url, outcome="1.1", version=before.context["label"].revision_id).text
    assert "Your blind label stays 2.3" in after
    assert "/undo/" not in after
    assert Gold.objects.get().resolution == "consensus"


@pytest.mark.parametrize("why", ["ruled on", "one label too many"])
def test_a_late_label_is_kept_and_offers_no_undo(case, ann, bob, judy, rhea, client_of, why):
    label(ann, case, "1.1"), claim_next_case(access=bob)
    if why == "ruled on":
        decide(judy, case, "3.1")
    else:
        change_settings(access=rhea, labels_per_case=1)
    client, url = client_of(bob), f"{LABEL}{case.public_id}/"
    pages = [save(client, bob, url), client.get(url), client.get(f"{PETS}my-labels/")]
    assert blind_label(bob) == "2.3"
    assert ["/undo/" in page.text for page in pages] == [False] * 3


def test_a_label_given_after_a_reopening_can_be_revised_blind(case, ann, judy):
    decide(judy, case, "3.1")
    reopen_case(access=judy, case=case, rationale="Let them label it.")
    label(ann, case, "1.1")
    withdraw(ann, case)
    label(ann, case, "1.2")
    assert label(ann, case, "1.3").blind_outcome == "1.3"


def test_a_fixed_label_that_version_0_1_let_go_can_only_come_back_as_it_was(disputed, bob):
    withdraw(bob, disputed), skip_case(access=bob, case=disputed)
    DisputeNotice.objects.create(case=disputed, user=bob.user)
    with pytest.raises(Refused, match="bob has seen"):
        take(row(outcome="1.1"), annotator="bob")
    assert label(bob, disputed, "1.1").blind_outcome == "2.3"


def test_whoever_undoes_and_then_looks_cannot_label_again(study, disputed, bob, rhea):
    bob = member(study, "bob", "adjudicator")
    withdraw(bob, disputed)
    assert read_discussion(access=bob, case=disputed) is None
    skip_case(access=bob, case=disputed)
    label(member(study, "cat", "annotator"), disputed, "3.1")
    assert read_discussion(access=bob, case=disputed)
    change_settings(access=rhea, labels_per_case=3)
    with pytest.raises(Conflict, match="seen what others said"):
        label(bob, disputed, "1.1")


@pytest.mark.parametrize(
    "url",
    [
        *(PETS + page for page in ("", "cases/", "agreement/", "gold/")),
        *(f"/api/v1{PETS}{route}" for route in ("", "cases/", "labels/", "gold.csv")),
        *(f"/admin/annotations/{model}/" for model in ("case", "label")),
    ],
)
def test_a_researcher_s_pages_fix_their_labels_on_cases_that_others_labelled(
    study, disputed, client_of, api_of, url
):
    bob, [alone] = member(study, "bob", "researcher"), add_cases(study)
    label(bob, alone, "2.3")
    assert (api_of if "api" in url else client_of)(bob).get(url).status_code == 200
    assert [label(bob, case, "1.1").blind_outcome for case in (disputed, alone)] == ["2.3", "1.1"]


def test_the_queue_of_disputes_leaves_out_a_case_that_its_reader_is_labelling(
    study, case, ann, bob, rhea, client_of
):
    both = member(study, "both", "annotator", "adjudicator")
    change_settings(access=rhea, labels_per_case=3)
    label(ann, case, "1.1"), label(bob, case, "2.3"), claim_next_case(access=both)
    change_settings(access=rhea, labels_per_case=2)
    assert notice_disputes(access=ann) == 1
    assert case.question not in client_of(both).get(f"{PETS}inbox/").text


def test_a_refused_decision_does_not_give_away_the_standing_one(study, case, judy):
    both = member(study, "both", "annotator", "adjudicator")
    claim_next_case(access=both)
    decide(judy, case, "3.1")
    for version in (None, 0):
        with pytest.raises(Conflict, match="judy has just decided") as refusal:
            decide(both, case, "1.1", seen_version=version)
        assert "3.1" not in str(refusal.value)


def test_whoever_decides_a_labelled_case_cannot_label_it_later(study, case, ann, judy):
    both = member(study, "both", "annotator", "adjudicator")
    label(ann, case, "1.1", flags=["doubtful_reference"])
    assert decide(both, case, "1.1").flags == ["doubtful_reference"]
    reopen_case(access=judy, case=case, rationale="Too early.")
    assert claim_next_case(access=both) is None
