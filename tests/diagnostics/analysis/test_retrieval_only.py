"""Files with hits and no responses."""

import json
from pathlib import Path

import pytest

from annotations.core.importing.inputs import UnclearLayout
from annotations.models import Case
from diagnostics.analysis import compare, diagnose
from tests.diagnostics.reports import printed, report
from tests.diagnostics.runs import evaluate
from tests.real_data import real_file

SAMPLE = Path(__file__).parents[2] / "samples" / "results" / "retrieval-only.jsonl"
ROW = {"question": "Which colour is the shed?", "answer": "Green"}
HITS = ["The shed is green."]


def figures(found):
    [profile] = found["profiles"]
    facts = profile["survival"]["retrieved"]
    return facts["count"], facts["total"], profile["accuracy"]["total"], profile["failed"]


def saved(tmp_path, *rows):
    (path := tmp_path / "results.json").write_text(json.dumps(rows))
    return path


def test_it_gives_fact_survival_and_no_accuracy():
    assert figures(diagnose(SAMPLE).report) == (2, 4, 0, 0)


def test_mempalace_is_read_with_no_option():
    assert figures(diagnose(real_file("results/mempalace-retrieval.jsonl")).report)[2:] == (0, 0)


def test_an_import_keeps_it_from_annotators_and_gives_the_same_figures(study):
    said = printed("import_traces", "pets", str(SAMPLE))
    evaluate(study)

    assert "No case has a response to label" in said
    assert set(Case.objects.values_list("status", flat=True)) == {"failed"}
    assert figures(report(study, "--run", "tracer")) == (2, 4, 0, 0)


def test_a_comparison_gives_the_change_in_facts_retrieved(tmp_path):
    worse = tmp_path / "worse.jsonl"
    worse.write_text(SAMPLE.read_text().replace("Rye bread is sold on Fridays. ", ""))

    compared = compare(SAMPLE, worse)

    assert "facts were retrieved changed by −25.0 points" in str(compared)
    assert not compared.passed


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"contexts": HITS},
        {"memories": HITS, "said_by_bot": "It is green."},
        {"memories": HITS, "correct": True},
    ],
)
def test_a_file_that_may_hold_responses_is_not_taken_for_one(tmp_path, more):
    with pytest.raises(UnclearLayout, match="no field is clearly the response"):
        diagnose(saved(tmp_path, ROW | more))


def test_a_file_can_be_said_to_have_no_responses(tmp_path):
    path = saved(tmp_path, ROW | {"contexts": HITS, "note": "First try"})

    assert figures(diagnose(path, fields={"response": ""}).report) == (1, 1, 0, 0)
