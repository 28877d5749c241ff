"""Every question is counted once, and every accuracy says who checked it."""

import json
import re

import pytest

from annotations.core.records import HarnessVerdict, ResultRecord
from annotations.models import Label
from annotations.services.imports.traces import harness_run_name
from diagnostics.analysis import diagnose
from diagnostics.core.diagnosis import Judgement
from diagnostics.models import Run
from tests.builders import add_cases, label, record
from tests.diagnostics.reports import give_gold, give_verdicts, plant, printed, report, shuffled
from tests.diagnostics.runs import evaluate, resume

RIGHT, CRASHED = {"response": "A greyhound."}, {"response": " \n", "trace": {}}
ONLY_RETRIEVAL = {"retrieved": [{"text": "Ann likes tea", "rank": 1}]}


def records(prefix, count, **fields):
    return [record(f"{prefix}{n}", **fields) for n in range(count)]


def judged(key, verdict, **fields):
    return ResultRecord(**dict(record(key, **fields)), verdict=verdict)


def flat(text):
    return " ".join(str(text).split())


def summary(*options):
    return flat(re.split(r"\n.*\n=+\n", printed("report", "pets", "--full", *options))[1])


def harness_run(cases, verdicts):
    own = cases[0].trace_set
    run = Run.objects.create(
        study=own.study,
        name=harness_run_name(own.name),
        strategy="harness",
        trace_set=own,
        state="finished",
    )
    return give_verdicts(cases, [each and Judgement.of_harness(each) for each in verdicts], run=run)


def test_a_question_on_which_the_system_failed_is_wrong_in_a_file_and_in_a_study(study):
    asked = records("a", 2, **RIGHT) + records("b", 38, **CRASHED)
    add_cases(study, asked)
    evaluate(study)

    for found in (diagnose(asked).report, report(study, "--run", "tracer")):
        [profile] = found["profiles"]
        assert (profile["accuracy"]["rate"], profile["failed"]) == (0.05, 38)
        assert profile["by_stage"]["undetermined"]["count"] == 38
    for text in (flat(diagnose(asked)), summary()):
        assert "The system failed on 38 questions, counted as wrong." in text
        assert "Find out why the system failed" in text


@pytest.mark.parametrize(
    "failure", [{"prediction": None, "error": "HTTP 429"}, {"prediction": "Error: timed out"}]
)
def test_a_file_of_nothing_but_errors_has_none_right(study, tmp_path, failure):
    path = tmp_path / "crashed.json"
    path.write_text(json.dumps([{"question": f"Q{n}?", "gold": "A"} | failure for n in range(3)]))
    printed("import_traces", "pets", path)
    evaluate(study)

    for found in (diagnose(path).report, report(study, "--run", "tracer")):
        [profile] = found["profiles"]
        accuracy = profile["accuracy"]
        assert (accuracy["count"], accuracy["total"], profile["failed"]) == (0, 3, 3)


def test_a_filter_that_keeps_only_failures_still_counts_them(study):
    add_cases(study, [record("a", **RIGHT), record("b", category="temporal", **CRASHED)])
    evaluate(study)
    [profile] = report(study, "--run", "tracer", "--category", "temporal")["profiles"]
    assert (profile["accuracy"]["rate"], profile["failed"]) == (0, 1)


def test_gold_and_corrected_shares_count_the_failures_that_nobody_labels(study):
    cases = add_cases(study, records("a", 80, **RIGHT) + records("b", 80, **CRASHED))
    give_gold(shuffled(cases[:80])[:40], ["correct"] * 40)
    evaluate(study)

    found = report(study, "--run", "tracer")

    gold, [corrected] = found["profiles"][0], found["corrected"]
    assert (gold["checked_by"], gold["accuracy"]["rate"], gold["failed"]) == ("gold", 0.5, 40)
    assert corrected["sample"] == 40
    assert corrected["by_stage"]["0"]["corrected"]["value"] == 0.5
    assert found["run"]["stage_match"]["rate"] == found["runs"][0]["stage_match"]["rate"] == 1


def test_a_set_with_no_response_has_fact_survival_and_no_accuracy(study):
    asked = records("a", 3, response="")
    add_cases(study, asked)
    evaluate(study)

    for found in (diagnose(asked).report, report(study, "--run", "tracer")):
        [profile] = found["profiles"]
        assert (profile["accuracy"]["total"], profile["failed"]) == (0, 0)
        assert profile["left_out"]["without a response"] == profile["survival"]["followed"] == 3
    for text in (flat(diagnose(asked)), summary()):
        assert "there is no accuracy" in text
        assert "is correct" not in text


@pytest.mark.parametrize(
    ("unscored", "rate", "low", "high", "shown"),
    [
        (0, 0.5, 0.4038, 0.5962, "50.0% (40.4–59.6; 50/100)"),
        (10, 0.5, 0.3561, 0.6439, "50.0% (35.6–64.4; 45/90)"),
        (12, None, 0.3467, 0.6533, "34.7–65.3% (only a range; 44/88 of those checked)"),
    ],
)
def test_unscored_cases_widen_the_interval_and_then_leave_only_a_range(
    study, unscored, rate, low, high, shown
):
    verdicts = ["correct", "1.1"] * (50 - unscored // 2) + ["unscored"] * unscored
    give_verdicts(add_cases(study, 100), verdicts)

    [profile] = report(study, "--run", "judge")["profiles"]

    for share in (profile["accuracy"], profile["by_stage"]["1"]):
        assert share["rate"] == rate
        assert (share["low"], share["high"]) == pytest.approx((low, high), abs=1e-4)
    assert f"answers {shown} of the questions correctly, by an LLM judge." in summary()


def test_the_tracer_fills_no_gap_in_a_harnesss_verdicts(study):
    verdicts = [HarnessVerdict(correct=False), None]
    asked = [judged(f"q{n}", each, **RIGHT) for n, each in enumerate(verdicts)]
    run = harness_run(add_cases(study, records("q", 2, **RIGHT)), verdicts)

    for found in (diagnose(asked).report, report(study, "--run", run.name)):
        [profile] = found["profiles"]
        assert (profile["checked_by"], profile["left_out"]["unscored"]) == ("harness", 1)
        assert (profile["accuracy"]["count"], profile["accuracy"]["rate"]) == (0, None)


def test_the_mean_score_counts_a_failure_as_zero_and_reaches_a_run_that_takes_its_answers(study):
    verdicts = [HarnessVerdict(correct=score >= 0.5, score=score) for score in (1, 0.75, 0.25, 1)]
    fields = [{}, {}, {}, CRASHED]
    asked = [judged(f"q{n}", verdicts[n], **fields[n]) for n in range(4)]
    run = harness_run(add_cases(study, [record(f"q{n}", **fields[n]) for n in range(4)]), verdicts)
    evaluate(study, answers_from=run.name)

    reports = [report(study, "--run", name) for name in (run.name, "tracer")]

    for found in (diagnose(asked).report, *reports):
        [profile] = found["profiles"]
        assert (profile["checked_by"], profile["mean_score"]) == ("harness", 0.5)
    assert "The mean score is 0.500" in summary()
    assert diagnose(record()).report["profiles"][0]["mean_score"] is None


@pytest.mark.parametrize(
    ("state", "verdicts"),
    [
        ("cancelled", ["correct"] * 35 + [None] * 5),
        ("finished", ["unscored"] * 40),
        ("finished", ["correct"] * 2 + [None] * 38),
    ],
)
def test_a_handful_of_labels_and_a_run_that_says_little_never_lead(
    study, rhea, client_of, state, verdicts
):
    cases = add_cases(study, 40)
    harness_run(cases, [HarnessVerdict(correct=n < 10) for n in range(40)])
    give_gold(cases[:2], ["correct"] * 2)
    Run.objects.filter(pk=give_verdicts(cases, verdicts).pk).update(state=state)

    page = client_of(rhea).get("/admin/diagnostics/findings/pets/").text

    assert "answers 25.0% (14.2–40.2; 10/40)" in summary()
    assert "answers 25.0% (14.2–40.2; 10/40)" in page
    chosen = summary("--run", "judge")
    assert "Gold has only 2 of the 40 cases of default" in chosen
    assert "100.0%" not in chosen


def test_accuracies_of_different_checkers_stand_apart(study):
    plant(study, [("correct", "1.1")] * 30, "labelled")
    plant(study, [(None, "1.1")] * 30, "unlabelled")

    text = summary("--run", "judge")

    assert "By gold, accuracy is 100.0% (labelled, 30 cases)." in text
    assert "By an LLM judge, accuracy is 0.0% (unlabelled, 30 cases)." in text
    assert text.count("Each set's bottleneck, checked by") == 2


def test_the_tracers_headline_says_that_it_is_word_matching(study, rhea, client_of):
    add_cases(study, 2)
    page = client_of(rhea).get(evaluate(study).get_absolute_url()).text
    for text in (flat(diagnose(record())), summary(), page.replace("&#x27;", "'")):
        assert "by the tracer's word matching" in text
        assert "14 to 22 points below" in text


def test_the_page_lists_adversarial_cases_apart_from_those_in_its_table():
    page = diagnose([record("a"), record("b", category="adversarial")]).html()
    assert "2.1 Wrong detail: 1" in page
    assert "outside the rates: 1" in page


def test_a_stage_that_undetermined_cases_may_belong_to_has_a_range():
    found = diagnose(records("a", 10, **RIGHT) + records("b", 10, trace=ONLY_RETRIEVAL))

    [profile] = found.report["profiles"]

    assert profile["never_retrieved"] == 10
    assert profile["by_stage"]["3"]["high"] == pytest.approx(0.7007, abs=1e-4)
    assert profile["by_stage"]["4"]["high"] == pytest.approx(0.1611, abs=1e-4)
    assert "0.0–70.1% (only a range; 0/20 of those checked)" in str(found)


def test_a_set_does_not_seem_to_lose_less_at_a_stage_by_leaving_its_failures_undetermined(study):
    plant(study, [(None, "3.1")] * 40, "placed")
    plant(study, [(None, "undetermined")] * 40, "unplaced")

    [pair] = report(study, "--run", "judge")["set_pairs"]

    assert pair["by_stage"]["3"]["difference"]["high"] > 0
    assert pair["by_stage"]["3"]["p"] is None


def test_recall_is_not_measured_beyond_what_was_retrieved(study):
    hits = [
        {"text": "Ann adopted a greyhound", "store": store, "rank": rank}
        for store in ("Ann", "Bo")
        for rank in range(1, 6)
    ]
    add_cases(study, [record(trace=record().trace.model_dump() | {"retrieved": hits})])
    evaluate(study)

    recall = report(study, "--run", "tracer")["profiles"][0]["survival"]["recall_at"]

    assert {k: each["rate"] for k, each in recall.items()} == {"1": 1, "3": 1, "5": 1, "10": None}
    assert "Recall at 10 not measured" in flat(printed("report", "pets", "--full"))


def test_the_methods_do_not_count_unknown_aids_as_off(study, ann):
    first, *_ = (label(ann, case, "2.1") for case in add_cases(study, 3))
    Label.objects.filter(pk=first.pk).update(aids=True)
    evaluate(study)
    assert "were on for 1 and not recorded for 2 of the labels" in flat(
        printed("report", "pets", "--full")
    )


def test_replay_is_not_suggested_without_a_trace(tmp_path):
    row = {"question": "Where?", "answer": "Porto", "response": "Lisbon"}
    (path := tmp_path / "answers.json").write_text(json.dumps([row]))
    screen = str(diagnose(path))
    assert "memeval import_traces" in screen
    assert "by replay" not in screen
    assert "--strategy replay" not in screen


def import_records(path, *asked):
    path.write_text("\n".join(each.model_dump_json() for each in asked))
    printed("import_traces", "pets", path)


def test_verdicts_that_an_undo_took_widen_the_figures_until_the_run_is_resumed(study, tmp_path):
    right, wrong = records("a", 40, **RIGHT), records("b", 40)
    import_records(tmp_path / "thin.jsonl", *right, *records("b", 40, trace={}))
    import_records(tmp_path / "full.jsonl", *wrong)
    run = evaluate(study)
    undone = study.sources.get(name="full.jsonl").pk

    told = printed("delete", "pets", "--import", undone, "--yes")

    assert "Resume these runs to judge the changed cases: tracer." in told
    [profile] = report(study, "--run", "tracer")["profiles"]
    assert (profile["accuracy"]["rate"], profile["left_out"]["unscored"]) == (None, 40)
    assert profile["accuracy"]["low"] < 0.5
    assert "Resume run tracer" in profile["caveats"][0]
    resume(run)
    [profile] = report(study, "--run", "tracer")["profiles"]
    assert profile["accuracy"]["rate"] == 0.5


def test_failures_that_were_answered_after_a_run_widen_its_figures(study, tmp_path):
    import_records(tmp_path / "first.jsonl", *records("a", 40), *records("b", 40, **CRASHED))
    evaluate(study)
    import_records(tmp_path / "rerun.jsonl", *records("b", 40, **RIGHT))
    [profile] = report(study, "--run", "tracer")["profiles"]
    assert (profile["accuracy"]["rate"], profile["left_out"]["unscored"]) == (None, 40)


def test_the_cases_beyond_a_runs_limit_do_not_widen_its_figures(study):
    add_cases(study, records("a", 80, **RIGHT))
    evaluate(study, limit=40)
    [profile] = report(study, "--run", "tracer")["profiles"]
    assert (profile["accuracy"]["rate"], profile["left_out"]["unscored"]) == (1, 0)
