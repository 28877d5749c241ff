"""The Annotators page, the flags on the dashboard, and `quality`."""

import json
import re
from io import StringIO

import pytest
from django.core.management import call_command
from django.db.models import Q

from annotations.core.labelling.assessment import Assessment
from annotations.models import Case
from annotations.services.labels import practise, save_label
from annotations.services.rounds import open_round, set_aside
from annotations.services.seats import claim_next_case
from annotations.services.settings import change_settings
from tests.builders import add_cases, decide, label, member

PAGE = "/studies/pets/annotators/"
FLAG = (
    "eve chose Extraction where a partner did not in 14 of their last 16 shared cases. "
    "The reverse happened in 0."
)


def quality(*options):
    call_command("quality", "pets", *options, stdout=(printed := StringIO()))
    return json.loads(printed.getvalue()) if options else printed.getvalue()


@pytest.fixture
def eve(study, ann, bob):
    """She calls every failure 1.1. Two of her 16 cases are correct, and ann and bob share 4."""
    eve = member(study, "eve", "annotator")
    for n, case in enumerate(add_cases(study, 20)):
        outcome = "correct" if n < 2 else ("2.3", "3.1", "4.2")[n % 3]
        label((ann, bob)[n % 2], case, outcome)
        if n < 16:
            hasty = Assessment(outcome="correct" if n < 2 else "1.1")
            save_label(access=eve, case=case, assessment=hasty, seconds=450)
        else:
            label((bob, ann)[n % 2], case, outcome)
    return eve


def test_a_flag_is_on_the_page_and_the_dashboard_and_opens_its_cases(eve, rhea, client_of):
    client = client_of(rhea)
    for url in (PAGE, "/studies/pets/"):
        page = client.get(url).text
        assert FLAG in page
        [link] = re.findall(r'href="([^"]*evidence=Extraction[^"]*)">Open the 14 cases', page)
        assert set(re.findall(r"evidence=\w+%3A(\w+)", page)) == {"eve"}
    assert "14 of 20 cases match" in client.get(link).text
    open_round(study=rhea.study, name="main", relabel=Q())
    assert client.get(link).text.count("eve, in an earlier round") == 14
    assert "0 of 20 cases" in client.get("/studies/pets/cases/?evidence=nonsense").text


def test_the_command_gives_rounds_and_people(eve):
    figures = quality("--json")
    [first] = figures["rounds"]
    assert (first["name"], first["open"], first["cases"]) == ("1", True, 20)
    ann, _, hers = figures["annotators"]
    assert (hers["name"], hers["labels"], hers["hours"]) == ("eve", 16, 2)
    assert hers["agreement"] == pytest.approx(
        {"count": 2, "total": 16, "rate": 0.125, "low": 0.035, "high": 0.360}, abs=0.001
    )
    assert FLAG in hers["flags"]
    assert (ann["agreement"]["count"], ann["agreement"]["total"], ann["flags"]) == (5, 12, [])
    assert f"Flagged: {FLAG}" in quality()


def test_coming_to_agree_and_sending_cases_back_improve_nobodys_figures(study, eve, judy):
    before = quality("--json")["annotators"]
    decide(judy, Case.objects.get(source_key="q5"), "1.1")
    open_round(study=study, name="main", relabel=Q(status="disputed"))
    assert quality("--json")["annotators"] == before


def test_setting_the_labels_aside_ends_the_flag(eve, rhea):
    set_aside(access=rhea, annotator=eve.user, reason="Careless.")
    assert [each["flags"] for each in quality("--json")["annotators"]] == [[], [], []]


def test_practice_and_checks_are_counted_apart_from_labels(study, ann, judy, rhea, client_of):
    cases = add_cases(study, 4)
    for case in cases[:2]:
        decide(judy, case, "2.3")
    Case.objects.filter(pk=cases[0].pk).update(practice=True)
    change_settings(access=rhea, check_rate=50)
    practise(access=ann, case=cases[0], outcome="1.1")
    while case := claim_next_case(access=ann):
        label(ann, case, "2.1")
    [hers] = quality("--json")["annotators"]
    assert (hers["labels"], hers["agreement"]["rate"]) == (2, None)
    assert (hers["checks"]["count"], hers["checks"]["total"]) == (1, 1)
    assert "0 of 1" in client_of(rhea).get(PAGE).text


def test_a_study_without_annotators_has_a_page_and_figures(rhea, client_of):
    assert "no annotators yet" in client_of(rhea).get(PAGE).text
    assert quality("--json") == {
        "rounds": [{"name": "1", "open": True, "cases": 0, "kappa": None}],
        "annotators": [],
    }
