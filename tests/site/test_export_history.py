import csv
from io import StringIO

import pytest
from django.core.management import call_command

from annotations.core.labelling.assessment import Assessment
from annotations.services.decisions import publish_precedent
from annotations.services.discussion import change_position, post_comment, read_discussion
from tests.builders import add_cases, decide, label
from tests.withdrawing import withdraw


def table(*arguments):
    out = StringIO()
    call_command("export", "pets", *arguments, stdout=out, stderr=StringIO())
    return list(csv.DictReader(StringIO(out.getvalue())))


@pytest.fixture(autouse=True)
def discussed(study, ann, bob, judy):
    [case] = add_cases(study)
    label(ann, case, "1.1", note="Not stored.")
    withdraw(ann, case)
    label(ann, case, "2.3", note="Weakened.", citations=("m1.2", "e1"), confidence="high")
    label(bob, case, "3.1")
    read_discussion(access=bob, case=case)
    post_comment(access=bob, case=case, text="Is a dog enough?")
    change_position(access=bob, case=case, assessment=Assessment(outcome="2.1", note="I see."))
    decide(judy, case, "2.3", "The breed is gone.")
    publish_precedent(access=judy, case=case, lesson="A broader word weakens.")


def test_the_history_holds_all_that_people_wrote():
    shown = ("kind", "person", "label", "text", "citations", "confidence", "precedent")
    assert [[row[name] for name in shown] for row in table("history")] == [
        ["labelled", "ann", "1.1", "Not stored.", "", "", ""],
        ["withdrawn", "ann", "1.1", "", "", "", ""],
        ["labelled", "ann", "2.3", "Weakened.", "e1|m1.2", "high", ""],
        ["labelled", "bob", "3.1", "", "", "", ""],
        ["comment", "bob", "", "Is a dog enough?", "", "", ""],
        ["position", "bob", "2.1", "I see.", "", "", ""],
        ["adjudicated", "judy", "2.3", "The breed is gone.", "", "", "A broader word weakens."],
    ]


def test_the_history_can_be_pseudonymised():
    people = {row["person"] for row in table("history", "--pseudonymise")}
    assert [name[:7] for name in people] == ["person-"] * 3


def test_the_labels_have_their_citations_and_round():
    assert [list(row.items())[-3:-1] for row in table("labels")] == [
        [("citations", "e1|m1.2"), ("round", "1")],
        [("citations", ""), ("round", "1")],
    ]


def test_the_gold_page_offers_the_history(rhea, client_of):
    assert b'value="history"' in client_of(rhea).get("/studies/pets/gold/").content
    assert (
        b"Is a dog enough?" in client_of(rhea).get("/studies/pets/export/?kind=history").getvalue()
    )
