"""Settled cases in an annotator's queue, which must neither show nor count as anything else."""

import re

import pytest
from django.db.models import Q

from annotations.core.labelling.quality import CheckSchedule
from annotations.models import Case, Check, Gold, Label
from annotations.selectors.agreement import Evidence, rounds_of
from annotations.selectors.gold import history_rows, label_rows
from annotations.selectors.queue import progress
from annotations.selectors.studies import labels_set_aside
from annotations.services.decisions import publish_precedent, reopen_case
from annotations.services.discussion import read_discussion
from annotations.services.rounds import open_round, restore_labels, set_aside
from annotations.services.seats import claim_next_case, restore_skipped, skip_case
from annotations.services.settings import change_settings
from tests.annotations.services.imports.test_labels import row, take
from tests.annotations.views.test_labelling import HTMX, LABEL, save
from tests.api import STUDY, send
from tests.builders import add_cases, decide, label, member


@pytest.fixture
def settled(study, bob, judy, rhea):
    """Four decided cases beside four open ones, and a check in every two places."""
    cases = add_cases(study, 8)[:4]
    for case in cases:
        label(bob, case, "2.3")
        decide(judy, case, "2.3")
    change_settings(access=rhea, check_rate=50)
    return cases


def label_all(access):
    while case := claim_next_case(access=access):
        label(access, case, "1.1")


def reach_a_check(access):
    while (case := claim_next_case(access=access)).status == "open":
        label(access, case, "1.1")
    return case


@pytest.mark.parametrize("percent", [1, 7, 10, 33, 50])
def test_the_rate_holds_and_the_total_never_moves(percent):
    schedule = CheckSchedule("seed", percent)
    due = [schedule.is_due(place) for place in range(400)]
    assert sum(due) == 4 * percent
    totals = {done + schedule.with_checks(done, due[done:300].count(False)) for done in range(290)}
    assert len(totals) == 1


def test_checks_change_no_gold_agreement_export_or_discussion(study, settled, ann, judy):
    gold = list(Gold.objects.values())
    discussion = read_discussion(access=judy, case=settled[0])
    label_all(ann)
    assert Label.with_checks.filter(is_check=True).count() in (3, 4)
    assert list(Gold.objects.values()) == gold
    assert rounds_of(study)[0].cases == 0
    assert [each.annotator for each in label_rows(study)].count("ann") == 4
    assert read_discussion(access=judy, case=settled[0]).history == discussion.history
    marked = {each.source_key for each in history_rows(study) if each.check}
    assert marked == set(Check.objects.values_list("case__source_key", flat=True))


def test_the_pages_show_a_check_as_they_show_any_case(study, settled, ann, client_of):
    client, seen = client_of(ann), {"open": set(), "gold": set()}

    def plain(response):
        assert response.status_code == 200
        text = re.sub(r'c_?[0-9a-f]{12,}|value="[\w-]{16,}"|Token": "\w+"', "", response.text)
        return re.sub(r"\d+", "", re.sub(r'data-(case|draft)="[^"]*"', "", text))

    label(ann, claim_next_case(access=ann), "1.1")
    while progress(ann).left > 1:
        case = claim_next_case(access=ann)
        url, key = f"{LABEL}{case.public_id}/", case.public_id
        pages = [client.get(LABEL, headers=HTMX), client.get(f"/studies/pets/cases/{key}/")]
        assert client.post(f"{url}hold/").status_code == 204
        assert "Undo" in save(client, ann, url).text
        pages += [client.get(url, headers=HTMX), client.get(f"/studies/pets/cases/{key}/")]
        assert key in client.post(f"{url}undo/", headers=HTMX).text
        assert save(client, ann, url, outcome="1.1").status_code == 200
        for page in pages:
            page.content = re.sub(
                rb"(?<=/)[\w-]{21}(?=/)", b"", page.content.replace(key.encode(), b"")
            )
        seen[case.status].add(tuple(map(plain, pages)))
    assert seen["gold"] == seen["open"] != set()
    mine = client.get("/studies/pets/my-labels/").text
    assert (
        mine.count(">Undo<")
        == progress(ann).done
        > Label.objects.filter(annotator=ann.user).count()
    )


def test_the_api_shows_a_check_as_it_shows_any_case(settled, ann, api_of):
    api, seen = api_of(ann), {}
    while (response := api.post(f"{STUDY}next/")).status_code == 200:
        case = response.json()["case"]
        url = f"/api/v1/cases/{case['id']}/"
        for outcome in ("4.1", "1.1"):
            saved = send(api, "PUT", f"{url}label/", {"label": outcome}).json()
        after = api.get(url).json()
        assert after["labels"] == [saved]
        shown = [each[name] for each in (case, after) for name in ("status", "version", "gold")]
        seen[Case.objects.get(public_id=case["id"]).status] = shown, saved | {"labelled_at": ""}
    assert seen["gold"] == seen["open"]


def test_a_case_that_ended_in_agreement_cannot_be_told_from_a_check(
    study, settled, ann, bob, api_of
):
    label_all(ann)
    *agreed, disputed = Case.objects.filter(study=study, status="open")
    for case in agreed:
        label(bob, case, "1.1")
    label(bob, disputed, "4.1")

    def shown(case):
        detail = api_of(ann).get(f"/api/v1/cases/{case.public_id}/").json()
        return detail["status"], detail["gold"], len(detail["labels"])

    checks = [each.case for each in Check.objects.all()]
    assert Gold.objects.filter(case__in=agreed).count() == 3
    assert {shown(case) for case in agreed} == {shown(case) for case in checks}
    assert shown(disputed) == ("disputed", None, 2)


def test_a_skipped_check_brings_no_other_and_can_be_taken_up_again(settled, ann, client_of):
    check = reach_a_check(ann)
    assert claim_next_case(access=ann) == check
    skip_case(access=ann, case=check)
    assert claim_next_case(access=ann).status == "open"
    assert check.public_id in client_of(ann).get("/studies/pets/my-labels/").text
    assert "Others hold" not in client_of(ann).get(f"{LABEL}{check.public_id}/").text
    label(ann, claim_next_case(access=ann), "1.1")
    restore_skipped(access=ann)
    assert claim_next_case(access=ann) == check


def test_no_case_is_a_check_for_somebody_who_could_know_its_gold(study, settled, ann, bob, judy):
    publish_precedent(access=judy, case=settled[0], lesson="Read the update.")
    Case.objects.filter(pk=settled[1].pk).update(practice=True)
    both = member(study, "both", "annotator", "adjudicator")
    read_discussion(access=both, case=settled[2])
    lead = member(study, "lead", "annotator", "researcher")
    change_settings(access=lead, labels_per_case=4)
    for access in (ann, bob, both, lead):
        label_all(access)
    given = sorted(Check.objects.values_list("user__username", "case__source_key"))
    assert given == [("ann", "q3"), ("ann", "q4"), ("both", "q4")]


@pytest.mark.parametrize("how", ["reopened", "sent back"])
def test_a_case_that_needs_labels_again_is_open_to_whoever_had_it_as_a_check(
    study, settled, ann, judy, how
):
    label(ann, check := reach_a_check(ann), "1.1")
    if how == "reopened":
        reopen_case(access=judy, case=check, rationale="Look again.")
    else:
        open_round(study=study, name="main", relabel=Q(pk=check.pk))
    again = label(ann, check, "4.1")
    assert (again.is_check, again.blind, again.blind_outcome) == (False, True, "4.1")
    assert Label.of_all_rounds.get(is_check=True).outcome == "1.1"


def test_an_import_does_not_put_a_label_in_the_place_of_a_check(settled, ann):
    check = reach_a_check(ann)
    assert not take(row(check.source_key), annotator="ann", skip_invalid=True).added


def test_the_guideline_mentions_checks_where_there_are_any(study, ann, rhea, client_of):
    assert "are checks" not in client_of(ann).get("/studies/pets/guideline/").text
    change_settings(access=rhea, check_rate=10)
    assert "10% of your cases are checks" in client_of(ann).get("/studies/pets/guideline/").text


def test_checks_are_set_aside_and_brought_back_with_the_other_labels(study, settled, ann, rhea):
    label_all(ann)
    done, checks = progress(ann).done, Evidence(study).checks
    discussion = read_discussion(access=rhea, case=settled[0]).history
    assert set_aside(access=rhea, annotator=ann.user, reason="Careless.") == 4
    assert (progress(ann).done, Evidence(study).checks) == (0, {})
    assert labels_set_aside(study).get().count == 4
    assert restore_labels(access=rhea, aside=study.set_aside.get()) == 4
    assert (progress(ann).done, Evidence(study).checks) == (done, checks)
    assert read_discussion(access=rhea, case=settled[0]).history == discussion


def test_a_check_that_lost_its_gold_meanwhile_does_not_come_back(study, ann, bob, rhea):
    check, cat = add_cases(study, 5)[0], member(study, "cat", "annotator")
    for each in (bob, cat):
        label(each, check, "2.3")
    change_settings(access=rhea, check_rate=50)
    label_all(ann)
    for each in (ann, bob):
        set_aside(access=rhea, annotator=each.user, reason="Careless.")
    restore_labels(access=rhea, aside=study.set_aside.get(annotator=ann.user))
    assert Label.of_all_rounds.get(case=check, annotator=ann.user).sent_back
