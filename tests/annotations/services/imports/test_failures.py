"""A question on which the system failed is wrong until a later import answers it."""

import json

import pytest

from annotations.models import Case, Source, Study
from annotations.selectors.dialogues import doubts_about
from annotations.selectors.gold import GoldProgress, gold_progress
from annotations.selectors.queue import queued_cases
from diagnostics.selectors.runs import estimate_run, later_cases
from diagnostics.services.deletion import delete
from tests.diagnostics.reports import printed, report
from tests.diagnostics.runs import evaluate
from tests.samples import FOLDER

RESULTS = FOLDER / "results"


def row(n, **changes):
    asked = {"question": f"Where, {n}?", "gold": "Porto"}
    return asked | {"prediction": "Porto", "correct": True} | changes


FIRST = [
    row(0, question_id="q0"),
    row(1, question_id="q1", prediction=None, error="Timeout"),
    {"question_id": "q2", "error": "Timeout"},
    row(3, prediction="错误：连接超时"),
]
RETRIES = [row(1, question_id="q1"), row(2, question_id="q2"), row(3)]


@pytest.fixture
def load(study, tmp_path):
    def load(name, rows, *options):
        (tmp_path / name).write_text(json.dumps(rows))
        return printed("import_traces", study.slug, tmp_path / name, *options)

    return load


def accuracies(study, run="default-harness"):
    found = report(study, "--run", run)["profiles"]
    return [(each["accuracy"]["count"], each["accuracy"]["total"]) for each in found]


def test_failures_are_wrong_and_go_to_neither_annotators_nor_judges(study, load):
    said = load("first", FIRST)

    assert "failed on 3 of the questions" in said
    assert "accepts 1 of 4" in said
    assert accuracies(study) == [(1, 4)]
    assert gold_progress(study) == GoldProgress(open=1, failed=3)
    assert [case.source_key for case in queued_cases(study)] == ["q0"]
    assert evaluate(study).verdicts.count() == 1
    assert accuracies(study, "tracer") == [(1, 4)]


def test_a_run_on_a_sample_counts_as_large_a_part_of_the_failures(study, load):
    load("half", [row(n, prediction="" if n % 2 else "Porto") for n in range(20)])
    evaluate(study, limit=4)

    assert accuracies(study, "tracer") == [(4, 8)]


def test_a_later_import_answers_them_once(study, load):
    load("first", FIRST)

    assert "3 filled in" in load("retries", RETRIES, "--dry-run")
    assert "0 new, 3 filled in" in load("retries", RETRIES)
    assert "0 new, 3 unchanged" in load("retries", RETRIES)
    assert "0 new, 4 unchanged" in load("first", FIRST)

    assert accuracies(study) == [(4, 4)]
    assert gold_progress(study) == GoldProgress(open=4)
    assert Case.objects.get(source_key="q2").question == "Where, 2?"


def test_a_finished_run_can_be_extended_to_the_answers(study, load):
    load("first", FIRST)
    run = evaluate(study)
    load("retries", RETRIES)

    assert len(later_cases(run)) == estimate_run(run, extend=True).cases == 3


def test_undoing_the_answers_brings_the_failures_back(study, load):
    load("first", FIRST)
    ids = set(Case.objects.values_list("public_id", flat=True))
    load("retries", RETRIES)

    delete(target=Source.objects.latest("pk"))

    assert gold_progress(study) == GoldProgress(open=1, failed=3)
    assert set(Case.objects.values_list("public_id", flat=True)) == ids
    assert accuracies(study) == [(1, 4)]


def test_the_import_gives_no_rate_when_the_judge_failed_often(load):
    said = load("few", [row(0), row(1, correct=None)])
    assert "accepts 1 of 1 responses. 1 more" in said


def test_a_corrected_key_is_told_and_offered(db):
    results = RESULTS / "key-results.json"
    printed("import_dialogues", "key", RESULTS / "key-original.json")
    printed("import_traces", "key", results)

    said = printed("import_dialogues", "key", RESULTS / "key-corrected.json")
    printed("import_traces", "key", results, "--set", "new", "--field", "reference_answer=")

    assert "1 reference answer differs" in said
    [doubt] = doubts_about(Case.objects.get(reference_answer="Sunday"))
    assert doubt.suggested_answer == "Saturday"
    evaluate(study := Study.objects.get(slug="key"))
    assert accuracies(study, "tracer") == [(1, 2), (2, 2)]


def test_a_retry_answers_its_question_in_any_spacing_or_letter_case(study, load):
    load("first", FIRST)

    assert "0 new, 1 filled in" in load("retry", [row(3, question="where,  3?", gold="porto")])
    assert gold_progress(study) == GoldProgress(open=2, failed=2)
