"""Rounds through the command and the API, and beside imports, deletions and backups."""

import re

import pytest
from django.core.management import CommandError

from annotations.core.labelling.guideline import default_guideline
from annotations.models import Gold, Label, Source, Study
from annotations.services.discussion import read_discussion
from annotations.services.rounds import set_aside
from annotations.services.studies import revise_guideline
from tests.annotations.services.imports.test_labels import row, take
from tests.builders import add_cases, label, member, record
from tests.diagnostics.runs import evaluate
from tests.diagnostics.services.test_undeletion import run
from tests.site.test_export_history import table

ROUNDS = "/api/v1/studies/pets/rounds/"


@pytest.fixture
def cases(study, ann, bob):
    """Fleiss' κ is 7/15, and the last is disputed."""
    made = add_cases(study, 4)
    said = [("1.1", "1.1"), ("1.1", "1.1"), ("2.3", "2.3"), ("1.1", "2.3")]
    for case, (hers, his) in zip(made, said, strict=True):
        label(ann, case, hers)
        label(bob, case, his)
    return made


def test_the_command_previews_and_opens_a_round(cases):
    preview = run("new_round", "pets", "main", "--relabel", "all", "--dry-run")
    assert preview == "Dry run, nothing changed. Cases sent back: 4. Gold withdrawn: 3.\n"
    done = run("new_round", "pets", "main", "--relabel", "disputed")
    assert done == "Opened the round 'main'. Cases sent back: 1. Gold withdrawn: 0.\n"
    with pytest.raises(CommandError, match="already a round 'main'"):
        run("new_round", "pets", "main")


def test_the_api_opens_and_lists_rounds(cases, rhea, api_of):
    api, asked = api_of(rhea), {"name": "main", "relabel": "all"}
    for body, status in ((asked | {"dry_run": True}, 200), (asked, 201)):
        reply = api.post(ROUNDS, body, "application/json")
        assert (reply.status_code, reply.json()) == (status, {"cases": 4, "gold": 3, "decided": 0})
    assert api.post(ROUNDS, asked, "application/json").status_code == 409
    assert api.get(ROUNDS).json() == [
        {"name": "1", "open": False, "cases": 4, "kappa": pytest.approx(7 / 15)},
        {"name": "main", "open": True, "cases": 0, "kappa": None},
    ]
    found = api.get("/api/v1/studies/pets/cases/?round=1&between=1.1,2.3").json()["results"]
    assert [each["source_key"] for each in found] == ["q4"]


def test_the_case_browsers_filter_chooses_what_is_sent_back(cases, rhea, client_of):
    asked = {"name": "2", "relabel": "chosen", "confirm": ""}
    client_of(rhea).post("/studies/pets/rounds/new/?outcome=1.1", asked)
    assert set(Label.objects.values_list("case__source_key", flat=True)) == {"q3", "q4"}


def test_a_label_that_was_not_blind_stays_so_through_an_export_and_an_import(cases, ann, tmp_path):
    read_discussion(access=ann, case=cases[3])
    run("new_round", "pets", "2", "--relabel", "all")
    label(ann, cases[2], "2.3")
    label(ann, cases[3], "2.3")
    run("export", "pets", "labels", "-o", tmp_path / "labels.csv")
    run("import_labels", "copy", tmp_path / "labels.csv", "--each-annotator", "--create-cases")
    copied = Label.objects.filter(case__study__slug="copy").values_list("case__source_key", "blind")
    assert dict(copied) == {"q3": True, "q4": False}


def test_an_import_is_undone_after_its_labels_were_sent_back_and_can_be_brought_back(study, ann):
    [first, _] = add_cases(study, 2)
    take(row("q1"), row("q2"), annotator="zoe")
    take(row("q1"))
    run("new_round", "pets", "2", "--relabel", "all")
    label(ann, first, "1.1")
    for source in Source.objects.filter(kind="labels").order_by("-pk"):
        run("delete", "pets", "--import", source.pk, "--yes")
    assert (Label.of_all_rounds.count(), Gold.objects.count()) == (1, 0)
    run("undelete", "pets")
    run("undelete", "pets")
    assert (Label.of_all_rounds.count(), Label.objects.count(), Gold.objects.count()) == (3, 1, 0)
    take(row("q2"), annotator="yan")
    assert Label.objects.get(annotator__username="yan").round == 2


@pytest.mark.parametrize("what", [("--set", "default"), ("--all",)])
def test_a_deletion_comes_back_with_its_rounds(cases, ann, bob, rhea, api_of, what):
    run("new_round", "pets", "2", "--relabel", "disputed", "--limit", 1)
    label(ann, cases[3], "2.3")
    set_aside(access=rhea, annotator=bob.user, reason="Careless.")
    api = api_of(rhea)
    before = table("history"), table("labels"), api.get(ROUNDS).json()
    assert "9 labels" in run("delete", "pets", *what, "--yes")
    run("undelete", "pets")
    assert (table("history"), table("labels"), api.get(ROUNDS).json()) == before
    assert Study.objects.get().round_cases == [cases[3].pk]


def test_a_backup_holds_the_labels_of_closed_rounds(installation):
    (installation.home / "a.jsonl").write_text(record().model_dump_json())
    (installation.home / "l.csv").write_text("source_key,label\nq1,2.3\n")
    installation.run("import_traces", "pets", "a.jsonl")
    installation.run("import_labels", "pets", "l.csv", "--annotator", "zoe")
    installation.run("new_round", "pets", "main", "--relabel", "all")
    history = installation.run("export", "pets", "history").stdout
    installation.run("backup", "b.zip")
    installation.run("restore", "b.zip", "--replace")
    assert installation.run("export", "pets", "history").stdout == history
    assert [line.split(",")[-2] for line in history.splitlines()] == ["round", "1", "main"]
    assert "1 label" in installation.run("delete", "pets", "--all", status=1).stdout


def test_each_annotator_is_shown_every_change_that_they_have_not_read(study, ann, rhea, client_of):
    add_cases(study)
    text = default_guideline().model_copy(update={"rules": "Read <every> turn."})
    revise_guideline(access=rhea, text=text, based_on=1)
    revise_guideline(access=rhea, text=text.model_copy(update={"decision_path": "Go."}), based_on=2)
    client, newcomer = client_of(ann), client_of(member(study, "cyd", "annotator"))

    def changed(client):
        shown = client.get("/studies/pets/label/")
        assert "<every>" not in shown.text
        return [title for title, _ in shown.context.get("changes", ())]

    assert (changed(client), changed(newcomer)) == (["Decision path", "Rules"], [])
    client.post("/studies/pets/label/guideline/2/")
    assert changed(client) == ["Decision path"]
    client.post("/studies/pets/label/guideline/3/")
    assert changed(client) == []


def test_methods_report_the_rounds_apart_and_lead_with_the_last(transactional_db, cases, ann, bob):
    read_discussion(access=ann, case=cases[3])
    run("new_round", "pets", "main", "--relabel", "all")
    for case, outcome in zip(cases, ["1.1", "1.1", "2.3", "2.3"], strict=True):
        label(ann, case, outcome)
        label(bob, case, outcome)
    evaluate(ann.study, name="tracer")
    methods = " ".join(run("report", "pets", "--full", "--run", "tracer").split())
    assert "Agreement leaves out 1 of those labels, as not blind." in methods
    assert "The experts are compared on all blind labels of their latest round" in methods
    told = re.findall(r"In round ([^,]+), before any discussion, .*? was ([\d.]+%)", methods)
    assert told == [("main (cases sent back: 4)", "100.0%"), ("1", "75.0%")]


def test_chosen_cases_are_sent_back_by_their_ids(cases, rhea, api_of):
    first, second = (case.public_id for case in cases[:2])
    with pytest.raises(CommandError, match="no case 'q1'"):
        run("new_round", "pets", "2", "--cases", first, "q1")
    preview = run("new_round", "pets", "2", "--relabel", "all", "--cases", first, "--dry-run")
    assert "sent back: 4." in preview
    run("new_round", "pets", "2", "--cases", first)
    asked = {"name": "3", "relabel": "disputed", "cases": [second]}
    assert api_of(rhea).post(ROUNDS, asked, "application/json").json()["cases"] == 2
    assert set(Label.objects.values_list("case__source_key", flat=True)) == {"q3"}


def test_the_next_case_comes_with_the_guidelines_version(study, ann, rhea, api_of):
    add_cases(study, 1)
    api, url = api_of(ann), "/api/v1/studies/pets/next/"
    assert api.post(url).json()["guideline_version"] == 1
    text = default_guideline().model_copy(update={"tags": "photo: Only a photo shows it."})
    revise_guideline(access=rhea, text=text, based_on=1)
    assert api.post(url).json()["guideline_version"] == 2
