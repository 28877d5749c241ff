import re

import pytest
from django.db import connection

from annotations.admin import StudyScopedAdmin
from annotations.models import PracticeLabel
from annotations.services.studies import create_study
from diagnostics.models import Call
from tests.api import queries, sqlite_steps
from tests.builders import add_cases, label, member
from tests.diagnostics.reports import give_verdicts

CASES = "/admin/annotations/case/"
LONG_LISTS = [
    *(f"/admin/annotations/{name}/" for name in ("case", "label", "gold", "practicelabel")),
    *(f"/admin/diagnostics/{name}/" for name in ("verdict", "call", "run")),
]


def test_a_long_list_says_that_it_goes_on_and_every_row_is_reached(
    study, rhea, client_of, monkeypatch
):
    monkeypatch.setattr(StudyScopedAdmin, "list_per_page", 2)
    monkeypatch.setattr(StudyScopedAdmin, "list_max_show_all", 2)
    monkeypatch.setattr("annotations.admin.PAGES_AHEAD", 2)
    cases, client = add_cases(study, 8), client_of(rhea)

    def page(**query):
        response = client.get(CASES, {"q": "breed", **query})
        text = " ".join(response.text.split())
        counts = re.findall(r"(?:More than )?\d+ (?:cases|results)", text)
        return counts, list(response.context["cl"].result_list)

    counts, rows = zip(*(page(p=number) for number in (1, 2, 3, 4)), strict=True)
    exact = ["8 results", "8 cases"]
    assert counts == (["More than 4 cases"], ["More than 6 cases"], exact, exact)
    assert [case for each in rows for case in each] == cases[::-1]
    assert page(_facets=True)[0] == exact
    assert client.get(CASES, {"p": "9" * 30}).status_code == 302


def test_no_first_page_costs_more_in_a_larger_study(study, ann, bob, rhea, client_of, monkeypatch):
    monkeypatch.setattr(StudyScopedAdmin, "list_per_page", 1)
    member(create_study(slug="second"), "rhea", "researcher")
    client = client_of(rhea)

    def cost_after_adding(count):
        cases = add_cases(study, count)
        run = give_verdicts(cases, ["1.1"] * count)
        for case in cases:
            label(ann, case, "1.1"), label(bob, case, "1.1")
            PracticeLabel.objects.create(case=case, user=ann.user)
            Call.objects.create(run=run, case=case, messages=[])
        urls = [*LONG_LISTS, f"/admin/diagnostics/verdict/?run__id__exact={run.pk}"]
        measure = sqlite_steps if connection.vendor == "sqlite" else queries
        return {url: measure(client, url) for url in urls}

    assert cost_after_adding(12) == pytest.approx(cost_after_adding(30), rel=0.02)
