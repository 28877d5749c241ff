from base64 import b64encode

import pytest
from django.db import connection

from tests.api import STUDY, pages, queries, refusal, rows, sqlite_steps
from tests.builders import add_cases, decide, label
from tests.settled import csv_rows, export, settle_some


@pytest.fixture
def cases(study, ann, bob, judy):
    return settle_some(study, ann, bob, judy)


@pytest.fixture
def api(api_of, rhea):
    return api_of(rhea)


def test_pages_give_each_case_once_in_import_order(api, cases):
    found = list(pages(api, f"{STUDY}cases/", page_size=4))
    ids = [case.public_id for case in cases]
    assert [[row["id"] for row in page] for page in found] == [ids[:4], ids[4:]]


def test_a_filter_holds_on_later_pages(api, cases):
    found = rows(api, f"{STUDY}cases/", between="2.3,3.1", status="gold", page_size=1)
    assert [row["source_key"] for row in found] == ["q1", "q2"]


def test_gold_is_what_the_export_holds(api, cases):
    listed = rows(api, f"{STUDY}gold/", page_size=3)
    assert [(row["case"]["id"], row["label"], row["resolution"]) for row in listed] == [
        (row["case_id"], row["label"], row["resolution"]) for row in csv_rows(export("pets")[0])
    ]
    assert listed[1]["decision"]["adjudicator"] == "judy"


def test_labels_are_what_the_export_holds(api, cases):
    columns = ("annotator", "label", "blind_label", "note")
    listed = rows(api, f"{STUDY}labels/", page_size=2)
    exported = csv_rows(export("pets", "labels")[0].replace("'- vague", "- vague"))
    assert [(row["case"]["id"], *map(row.get, columns)) for row in listed] == [
        (row["case_id"], *map(row.get, columns)) for row in exported
    ]


def test_naming_an_annotator_gives_only_their_labels(api, cases):
    assert [row["annotator"] for row in rows(api, f"{STUDY}labels/", annotator="bob")] == [
        "bob"
    ] * 5


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("status", "golden"),
        ("status", ["gold", "open"]),
        ("stauts", "gold"),
        ("set", "nope"),
        ("q", "\0"),
        ("page_size", 1001),
        ("cursor", "nonsense"),
        ("cursor", b64encode(b"p=x").decode()),
        ("cursor", b64encode(b"p=" + b"9" * 30).decode()),
    ],
)
def test_a_bad_parameter_is_refused_and_never_ignored(api, name, value):
    assert refusal(api.get(f"{STUDY}cases/", {name: value})) == (400, name)


def test_a_page_takes_a_fixed_number_of_queries(api, cases):
    counts = {name: queries(api, f"{STUDY}{name}/") for name in ("cases", "labels", "gold", "sets")}
    assert counts == {"cases": 5, "labels": 7, "gold": 7, "sets": 4}


def test_the_first_page_costs_the_same_in_a_larger_study(api, study, ann, judy):
    def cost_after_adding(count):
        for case in add_cases(study, count):
            label(ann, case, "1.1")
            decide(judy, case, "1.1")
        urls = [f"{STUDY}{name}/?page_size=2" for name in ("cases", "labels", "gold")]
        measure = sqlite_steps if connection.vendor == "sqlite" else queries
        return [measure(api, url) for url in urls]

    assert cost_after_adding(5) == pytest.approx(cost_after_adding(30), rel=0.05)
