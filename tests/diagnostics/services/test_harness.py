"""A harness's own judge, from the import to the runs that build on it."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotations.models import Case, Study, TraceSet, Upload
from annotations.selectors.records import load_record
from annotations.services.jobs import run_job
from diagnostics.models import Run, Verdict
from tests.builders import add_cases, record
from tests.diagnostics.runs import add_judge, evaluate, results
from tests.diagnostics.services.test_deletion import run
from tests.scripted_server import ScriptedServer

pytestmark = pytest.mark.django_db

ASKED = {"answer": "Cello", "category": 4, "context": "- Ines plays the cello.\n- Ines is tall."}
RESULTS = [
    ASKED | {"question": "What does Ines play?", "response": "A big violin", "llm_score": 1},
    ASKED | {"question": "What does Ines bow?", "response": "Cello", "llm_score": 0},
    ASKED | {"question": "What does Ines tune?", "response": "Cello", "llm_score": None},
]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "results.json").write_text(json.dumps({"0": RESULTS}))
    return tmp_path / "results.json"


def test_the_import_says_how_it_read_and_keeps_the_verdicts_once(study, file):
    for _ in range(2):
        said = run("import_traces", "pets", file, "--set", "zep", "--base-model", "m")
    assert "accepts 1 of 2 responses. 1 more" in said
    assert ["reference_answer", "answer", "'Cello'"] in [line.split() for line in said.splitlines()]
    assert results(Run.objects.get(name="zep-harness")) == ["correct", "undetermined", "unscored"]
    assert TraceSet.objects.values_list("base_model", "dataset").get() == ("m", "")


def test_a_case_that_version_0_1_read_keeps_its_id_and_is_read_better(study, file):
    old = {
        "reference_answer": "Cello",
        "response": "A big violin",
        "question": RESULTS[0]["question"],
    }
    [case] = add_cases(
        study, [record("0_0", **old, trace={"retrieved": [{"text": ASKED["context"]}]})]
    )
    assert "2 new, 1 filled in" in run("import_traces", "pets", file)
    assert [hit.rank for hit in load_record(case).trace.retrieved] == [1, 2]
    assert Verdict.objects.get(case=case).outcome == "correct"


def test_the_tracer_and_a_judge_only_place_the_faults(study, file):
    run("import_traces", "pets", file)
    placed = evaluate(study, "tracer", answers_from="default-harness")
    assert results(placed) == ["4.3", "correct", "unscored"]
    with ScriptedServer() as server:
        add_judge(server)
        asked = evaluate(study, "single", "a", answers_from="default-harness")
    assert {(call.case.source_key, call.step == "Answer check") for call in asked.calls.all()} == {
        ("0_1", False)
    }


def test_the_api_lists_the_paths_and_takes_the_fields(rhea, api_of):
    def upload(**options):
        content = json.dumps([{"q": "Which?", "truth": "Cello", "response": "Oboe"}]).encode()
        given = {"kind": "traces", "files": SimpleUploadedFile("r.json", content)} | options
        made = api.post("/api/v1/studies/pets/uploads/", given).json()
        run_job(Upload.objects.get(token=made["id"]).job_id)
        return api.get(f"/api/v1/studies/pets/uploads/{made['id']}/").json()

    api = api_of(rhea)
    refused = upload()
    assert (refused["state"], refused["layouts"][0]["paths"]["truth"]) == ("failed", "'Cello'")
    done = upload(field=["question=q", "reference_answer=truth"])
    assert (done["state"], done["layouts"][0]["taken"][0]["path"]) == ("imported", "q")


def test_the_api_takes_the_verdicts_that_mean_right(rhea, api_of):
    rows = [
        {"question": word, "gold": "Cello", "response": "Oboe", "verdict": word}
        for word in ("good", "fair", "poor")
    ]
    file, api = SimpleUploadedFile("r.json", json.dumps(rows).encode()), api_of(rhea)
    given = {"kind": "traces", "files": file, "right": ["good", "fair"]}
    upload = Upload.objects.get(token=api.post("/api/v1/studies/pets/uploads/", given).json()["id"])
    run_job(upload.job_id)
    upload.refresh_from_db()
    assert "accepts 2 of 3" in upload.report.summary


def test_verdicts_whose_traces_are_unpublished_bring_their_cases(tmp_path):
    row = {
        "conv_id_question_id": "0_1",
        "qa_question": "Which?",
        "qa_response": "Oboe",
        "qa_answer": "Cello",
    }
    (tmp_path / "v.json").write_text(json.dumps([row | {"label": "3.1", "qa_category": 4}]))
    for _ in range(2):
        run("import_verdicts", "new", tmp_path / "v.json", "--run", "paper", "--create-cases")
    assert Case.objects.values_list("reference_answer", "category").get() == ("Cello", "single-hop")
    assert results(Run.objects.get(study=Study.objects.get(slug="new"))) == ["3.1"]
