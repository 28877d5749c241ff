"""Where experts are needed: the queue's order, its gain, the stand-in test and unaided gold."""

import csv
import json

import pytest

from annotations.core.labelling.assessment import Assessment
from annotations.selectors.queue import queued_cases
from annotations.services.gold import settle_cases
from annotations.services.labels import save_label
from diagnostics.core.report.statistics.comparisons import stand_in
from diagnostics.core.report.statistics.reviews import count_disagreements
from diagnostics.selectors.report.runs import report_run
from diagnostics.services.reviews import queue_for_review
from tests.builders import add_cases, label, member
from tests.diagnostics.reports import give_gold, give_verdicts, printed, report, shuffled
from tests.diagnostics.runs import evaluate
from tests.real_data import LABELS, MEM0_4O, real_file


def words(*arguments):
    return " ".join(printed(*arguments).split())


@pytest.mark.parametrize(
    ("one", "other", "differ"),
    [
        ("1.1", "3.1", True),
        ("correct", "4.1", True),
        ("right", "undetermined", True),
        ("1.1", "1.3", False),
        ("wrong", "2.1", False),
        ("right", "correct", False),
        ("undetermined", "2.1", False),
        ("correct", "unscored", False),
    ],
)
def test_evaluators_differ_where_they_name_different_stages(one, other, differ):
    runs = [(frozenset("a"), {1: one}), (frozenset("b"), {1: other})]
    assert count_disagreements(runs)[1] == differ


def test_runs_that_share_a_model_are_not_independent_and_its_last_run_counts():
    early, late = (frozenset("a"), {1: "1.1", 2: "1.1"}), (frozenset("a"), {1: "3.1"})
    assert not count_disagreements([early, late, (frozenset("ab"), {1: "4.1"})])
    assert count_disagreements([early, late, (frozenset("c"), {1: "3.1", 2: "3.1"})]) == {2: 1}


def test_two_runs_of_the_tracer_are_one_evaluator(study, rhea):
    add_cases(study, 2)
    first, second = evaluate(study, name="first"), evaluate(study, name="second")
    first.verdicts.update(standing="scored", outcome="1.1")
    second.verdicts.update(standing="scored", outcome="3.1", confidence=1)
    assert report_run(first).evaluators() == {"tracer"}
    assert queue_for_review(access=rhea, run=second) == 0


def test_the_real_queue_starts_where_tracer_and_judge_differ(study, rhea, tmp_path):
    with real_file("model-verdicts/conversation-0.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["run"] == "whole-trace"]
    results = [
        {"conv_id_question_id": row["source_key"], "label": row["label"].replace("correct", "")}
        for row in rows
    ]
    (path := tmp_path / "results.json").write_text(json.dumps(results))
    printed("import_traces", "pets", real_file(MEM0_4O))
    printed("import_verdicts", "pets", path, "--run", "judge")
    tracer = evaluate(study, name="tracer")
    traced = dict(tracer.verdicts.values_list("case__source_key", "outcome"))
    differ = {row["source_key"] for row in rows if row["label"][0] != traced[row["source_key"]][:1]}

    queue_for_review(access=rhea, run=tracer)

    assert len(differ) == 23
    assert {case.source_key for case in queued_cases(study)[:23]} == differ
    printed("import_labels", "pets", real_file(LABELS[0]), "--gold")
    said = "With experts on 15% of the cases, where independent evaluators differ, 90.1%"
    assert said in words("report", "pets", "--run", "judge")


def test_the_queue_leads_with_what_surely_contradicts_the_chosen_run(study, rhea):
    cases = shuffled(add_cases(study, 4))
    tracer = evaluate(study, name="tracer")
    tracer.verdicts.update(standing="scored", outcome="1.1", confidence=1)
    give_verdicts(cases, ["1.1", "3.1", "1.1", "1.1"], "staged")
    give_verdicts(cases, ["1.1", "4.1", "1.1", "3.1"], "replay")
    chosen = give_verdicts(cases, ["1.1", "1.1", "3.1", "1.1"], "whole-trace")
    assert queue_for_review(access=rhea, run=chosen) == 3
    assert list(queued_cases(study)[:3]) == [cases[2], cases[1], cases[3]]


def test_the_curve_rests_on_the_random_sample_and_waits_for_thirty_cases(study):
    cases = shuffled(add_cases(study, 50))
    give_verdicts(cases, ["1.1"] * 34 + ["4.1"] * 4 + ["1.1"] * 12, "other")
    give_verdicts(cases, ["3.1"] * 2 + ["1.1"] * 32 + ["4.1"] * 4 + ["1.1"] * 2 + ["2.1"] * 10)
    give_gold(cases[:29] + cases[41:], ["1.1"] * 38)
    assert "the random sample has 29 of the 30" in words("report", "pets", "--run", "judge")

    give_gold(cases[29:40], ["1.1"] * 11)

    curve = report(study, "--run", "judge")["with_experts"]
    matched = {
        sent: each["stage_match"]["matched"] for sent, each in curve["by_cases_sent"].items()
    }
    assert (curve["cases"], curve["disagreements"]) == (40, 2)
    assert matched == {"0": 34, "2": 36, "4": 36, "8": 36, "12": 36, "20": 36}
    assert (
        "5% of the cases, where independent evaluators differ, 90.0% (76.9–96.0; 36/40)"
        in words("report", "pets", "--run", "judge")
    )


@pytest.mark.parametrize(
    ("data", "margin", "model", "published"),
    [
        ("wax", 0.1, "gpt-4o", (0.50, 0.73)),
        ("wax", 0.1, "gemini_flash", (0.38, 0.69)),
        ("wax", 0.1, "mistral-v03", (0.00, 0.50)),
        ("mtbench", 0.2, "gpt-4o", (0.00, 0.77)),
        ("mtbench", 0.2, "llama-31", (0.00, 0.69)),
    ],
)
def test_the_alternative_annotator_test_gives_the_published_values(data, margin, model, published):
    people, models = (
        json.loads(real_file(f"alt-test/{data}/{kind}_annotations.json").read_bytes())
        for kind in ("human", "llm")
    )
    labels = {}
    for annotator, own in people.items():
        for item, given in own.items():
            labels.setdefault(item, {})[annotator] = given
    said = models[model]
    found = stand_in(((frozenset(labels[item].items()), said[item]) for item in labels), margin)
    assert (round(found.winning_rate, 2), round(found.advantage, 2)) == published


def test_each_run_is_tested_against_three_peoples_blind_labels(study, ann, bob):
    study.labels_per_case = 3
    study.save()
    cases, cy = add_cases(study, 30), member(study, "cy", "annotator")
    give_verdicts(cases, ["1.3"] * 30, "good")
    give_verdicts(cases, ["1.1", "undetermined"] * 15, "poor")
    for case in cases:
        for person in (ann, bob, cy):
            label(person, case, "1.1")
    study.cases.first().labels.update(outcome="4.1")

    tests = {run["name"]: run["stand_in"] for run in report(study)["runs"]}

    assert tests["good"] == {"annotators": 3, "winning_rate": 1, "advantage": 1}
    assert tests["poor"] == {"annotators": 3, "winning_rate": 0, "advantage": 0.5}
    text = words("report", "pets", "--run", "good", "--full")
    assert "Run poor cannot be trusted to stand in" in text
    assert "Run good can stand in for an annotator" in text.split("Methods")[-1]
    for unfit in ({"blind": False}, {"blind": True, "flags": ["model_labelled"]}):
        cases[0].labels.filter(annotator=cy.user).update(**unfit)
        settle_cases(cases[:1])
        assert "too, and has at most 2." in words("report", "pets", "--run", "good")


def test_the_tracers_score_leads_with_unaided_gold_once_there_are_thirty(study, ann, bob):
    cases = add_cases(study, 40)
    evaluate(study, name="tracer").verdicts.update(standing="scored", outcome="1.1")
    give_verdicts(cases, ["1.1"] * 40)

    def agree(chosen, outcome, aids):
        for case in chosen:
            for person in (ann, bob):
                given = Assessment(outcome=outcome)
                save_label(access=person, case=case, assessment=given, aids=aids)

    agree(cases[:24], "1.1", aids=False)
    agree(cases[24:29], "4.1", aids=False)
    agree(cases[30:], "1.1", aids=True)
    assert report(study, "--run", "tracer")["run"]["unaided"] is None
    assert "can flatter these runs: tracer." in words("report", "pets", "--run", "tracer")

    agree(cases[29:30], "4.1", aids=False)

    text = words("report", "pets", "--run", "tracer", "--full")
    assert "Its Stage Match with gold was 80.0% (62.7–90.5; 24/30)" in text
    assert "all gold, on which Stage Match is 85.0%" in text
    assert report(study, "--run", "judge")["run"]["unaided"] is None
    study.cases.filter(pk=cases[0].pk).update(biased_answer="A probe never has aids.")
    assert report(study, "--run", "tracer")["run"]["unaided"] is None
