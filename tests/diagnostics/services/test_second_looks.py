import csv
from io import StringIO

import pytest
from django.urls import reverse

from annotations.core.errors import Conflict, Forbidden, Refused
from annotations.core.labelling.assessment import Assessment
from annotations.core.labelling.settlement import Ruling
from annotations.models import Case, Gold, Review, SecondLook
from annotations.selectors.own_work import practice_left
from annotations.services.decisions import choose_blind, publish_precedent
from annotations.services.discussion import post_comment, read_discussion
from annotations.services.rounds import RELABEL, open_round
from diagnostics.core.report.rows import Selection
from diagnostics.models import Run, Verdict
from diagnostics.selectors.report.cases import select_cases
from diagnostics.selectors.report.rows import findings_of
from diagnostics.selectors.report.scope import ReportScope
from diagnostics.services.reviews import start_second_look, stop_second_look
from tests.builders import add_cases, decide, label, member
from tests.diagnostics.reports import give_gold, give_verdicts, printed, report
from tests.diagnostics.undoing import labels, run, undo
from tests.routes import named_routes

VERDICTS = ["1.1", "1.1", "2.3", "2.3"]


def start(rhea, reviewer="judy", runs=("judge",)):
    start_second_look(access=rhea, reviewer=reviewer, runs=runs)


def choose(access, case, outcome, note=""):
    choose_blind(access=access, case=case, assessment=Assessment(outcome=outcome, note=note))


def strata(study):
    [look] = report(study)["second_looks"]
    return {name: tuple(each.values()) for name, each in look["strata"].items()}


def choices():
    rows = csv.DictReader(StringIO(run("export", "pets", "history")))
    return [(r["source_key"], r["label"], r["text"]) for r in rows if r["kind"] == "second_look"]


@pytest.fixture
def cases(study, judy, tmp_path):
    """Imported gold on two suspects and two others, so that a second look draws all four."""
    made = add_cases(study, 4)
    file = tmp_path / "gold.csv"
    file.write_text(labels("planted-rationale", q1="2.3", q2="2.3", q3="2.3", q4="2.3"))
    run("import_labels", "pets", file, "--gold")
    give_verdicts(made, VERDICTS)
    return made


def test_a_case_counts_once_the_reviewer_has_matched_kept_or_changed_its_gold(
    study, rhea, judy, cases
):
    start(rhea)
    for case, outcome in zip(cases, ["1.1", "1.1", "2.3", "4.1"], strict=True):
        choose(judy, case, outcome)
    assert set(Gold.objects.values_list("outcome", "resolution")) == {("2.3", "imported")}
    assert strata(study) == {"suspects": (2, 0, 0), "others": (2, 1, 0)}
    decide(judy, cases[0], "1.1")
    assert report(study)["second_looks"][0]["wrong_gold"]["value"] is None
    for case, outcome in ((cases[1], "2.3"), (cases[3], "2.3")):
        decide(judy, case, outcome)
    assert strata(study) == {"suspects": (2, 2, 1), "others": (2, 2, 0)}
    found = report(study, "--run", "judge")
    [look] = found["second_looks"]
    assert [look["wrong_gold"][key] for key in ("value", "low", "high")] == [0.25] * 3
    assert [look["stage_match"]["judge"][key]["matched"] for key in ("before", "after")] == [2, 3]
    assert any("A second look has changed gold" in each for each in found["caveats"])
    text = " ".join(printed("report", "pets", "--full", "--run", "judge").split())
    assert "Wrong gold, estimated" in printed("report", "pets")
    assert "reviewed 2 cases on which the runs (judge) agreed against gold, mixed with 2" in text
    assert "Its Stage Match with gold was 50.0%" in text
    by_gold, by_run = found["profiles"]
    scores = found["run"], found["runs"][0], by_run
    assert [each["stage_match"]["matched"] for each in scores] == [2, 2, 2]
    assert by_gold["by_stage"]["1"]["count"] == 1
    findings = findings_of(ReportScope(study, run=Run.objects.get()))
    assert len(select_cases(findings, Selection(gold="2", verdict="1"))) == 2


def test_only_gold_that_the_reviewer_has_not_seen_is_drawn(study, rhea, judy):
    cases = add_cases(study, 8)
    give_gold(cases[:6], ["2.3"] * 5 + ["unjudgeable"], Ruling.IMPORTED)
    give_verdicts(cases, ["1.1", "1.1", "2.3", "1.1", "1.1", "1.1", "1.1", "1.1"])
    give_verdicts(cases, ["1.2", "4.1", "2.3", "1.1", "1.1", "1.1", "1.1", "1.1"], "other")
    read_discussion(access=judy, case=cases[3])
    publish_precedent(access=member(study, "jo", "adjudicator"), case=cases[4], lesson="Look.")
    decide(judy, cases[6], "2.3")
    start(rhea, runs=["judge", "other"])
    look = SecondLook.objects.get()
    assert look.gold.keys() == {str(case.pk) for case in cases[:3]}
    assert (look.suspects, look.reviews.count()) == ([cases[0].pk], 2)


def test_what_cannot_be_blind_or_is_under_way_is_refused(study, rhea, judy, ann, cases):
    member(study, "both", "adjudicator", "researcher")
    for name in ("both", "ann", "nobody"):
        with pytest.raises(Refused, match="an adjudicator who is not a researcher"):
            start(rhea, name)
    with pytest.raises(Refused, match="agree against no gold"):
        start(rhea, runs=[])
    start(rhea)
    with pytest.raises(Conflict, match="under way"):
        start(rhea)
    with pytest.raises(Forbidden, match="Choose its outcome"):
        decide(judy, cases[0], "1.1")
    choose(judy, cases[0], "1.1")
    with pytest.raises(Conflict, match="no longer waits"):
        choose(judy, cases[0], "2.3")
    with pytest.raises(Forbidden, match="would not be blind"):
        choose(member(study, "both"), cases[1], "2.3")
    stop_second_look(access=rhea)
    assert [each.case for each in Review.objects.all()] == [cases[0]]
    assert read_discussion(access=judy, case=cases[1]).gold.outcome == "2.3"


@pytest.mark.parametrize("roles", [["adjudicator"], ["adjudicator", "annotator"]])
def test_no_route_shows_the_reviewer_anything_said_until_they_have_chosen(
    study, rhea, ann, roles, client_of, api_of
):
    reviewer, other = member(study, "judy", *roles), member(study, "jo", "adjudicator")
    [case] = cases = add_cases(study, 1)
    label(ann, case, "3.2", note="planted-note")
    post_comment(access=other, case=case, text="planted-comment")
    decide(other, case, "3.2", rationale="planted-rationale")
    give_verdicts(cases, ["1.1"])
    step = {"repair": "control", "answer": "planted-verdict", "correct": False}
    Verdict.objects.update(steps=[step])
    start(rhea)
    publish_precedent(access=other, case=case, lesson="planted-lesson")
    Case.objects.update(practice=True)
    values = {"study": "pets", "case_id": case.public_id}
    routes = [(name, keys) for name, keys in named_routes() if keys <= values.keys()]
    urls = [reverse(name, kwargs={key: values[key] for key in keys}) for name, keys in routes]
    pages, api = client_of(reviewer), api_of(reviewer)

    def leaks():
        stale = {"version": 0, "seen": "note=a", "note": "b"}
        answers = [(api if "/api/v1/" in url else pages).get(url) for url in urls]
        answers.append(pages.post(reverse("precedent", kwargs=values), stale))
        text = "".join(each.getvalue().decode(errors="replace") for each in answers)
        planted = ["note", "comment", "rationale", "verdict", "lesson"]
        return {each for each in planted if f"planted-{each}" in text}

    assert leaks() == set()
    assert case.question not in pages.get("/studies/pets/cases/?status=gold").text
    shown = api.get(f"/api/v1/cases/{case.public_id}/").json()
    assert (shown["gold"], shown["status"], shown["labels"]) == (None, None, [])
    assert not practice_left(reviewer).exists()
    choose(reviewer, case, "1.1")
    assert leaks() == {"note", "comment", "rationale", "verdict", "lesson"}


@pytest.mark.parametrize("what", [["--set", "default"], ["--all"]])
def test_choices_come_back_with_what_was_deleted(study, rhea, judy, cases, what):
    start(rhea)
    choose(judy, cases[0], "1.1", "No breed.")
    decide(judy, cases[0], "1.1")
    run("delete", "pets", *what, "--yes")
    assert not Review.objects.exists()
    run("undelete", "pets")
    assert choices() == [("q1", "1.1", "No breed.")]
    assert strata(study) == {"suspects": (2, 1, 1), "others": (2, 0, 0)}
    assert read_discussion(access=judy, case=cases[1]) is None


def test_a_new_round_frees_the_waiting_cases_and_keeps_the_figures(study, rhea, judy, cases):
    start(rhea)
    choose(judy, cases[0], "1.1")
    decide(judy, cases[0], "1.1")
    choose(judy, cases[2], "2.3")
    open_round(study=study, name="second", relabel=RELABEL["all"])
    decide(judy, cases[1], "4.1")
    assert strata(study) == {"suspects": (2, 1, 1), "others": (2, 1, 0)}
    assert choices() == [("q1", "1.1", ""), ("q3", "2.3", "")]


def test_an_undone_import_takes_its_gold_and_leaves_the_choices(study, rhea, judy, cases):
    start(rhea)
    choose(judy, cases[0], "1.1")
    decide(judy, cases[0], "1.1")
    choose(judy, cases[2], "2.3")
    undo("gold.csv")
    assert list(Gold.objects.values_list("case", "outcome")) == [(cases[0].pk, "1.1")]
    assert choices() == [("q1", "1.1", ""), ("q3", "2.3", "")]
    assert not Review.objects.filter(choice=None).exists()
    run("undelete", "pets")
    assert Review.objects.filter(choice=None).count() == 2
