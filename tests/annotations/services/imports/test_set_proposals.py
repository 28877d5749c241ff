"""Which set the browser proposes for a file, and what happens where nobody names one."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from annotations.models import Case, Upload
from annotations.services import jobs
from annotations.services.imports.uploads import receive_upload

PETS = ["dog", "cat", "hen", "eel"]
TURN = {"speaker": "Ann", "dia_id": "D1:1", "text": "They are all called Rex."}
DIALOGUE = {
    "sample_id": "conv-1",
    "conversation": {"speaker_a": "Ann", "speaker_b": "Bo", "session_1": [TURN]},
    "qa": [
        {"question": f"What is the {pet} called?", "answer": "Rex", "category": 4, "evidence": []}
        for pet in PETS
    ],
}


def results(response, *, prefix="a", pets=PETS):
    rows = [f"{prefix}-{pet},What is the {pet} called?,Rex,{response}\n" for pet in pets]
    return "id,question,reference_answer,response\n" + "".join(rows)


@pytest.fixture
def run(tmp_path, study, transactional_db):
    def run(command, text, *options):
        (tmp_path / "file.txt").write_text(text)
        call_command(command, "pets", str(tmp_path / "file.txt"), *options)

    return run


@pytest.fixture
def preview(rhea, woken):

    def preview(text):
        upload = receive_upload(access=rhea, files=[SimpleUploadedFile("zep.csv", text.encode())])
        for _ in range(2):
            jobs.run_job(upload.job_id)
        upload = Upload.objects.get(pk=upload.pk)
        return upload.choices.get("trace_set"), upload.report.added, upload.report.conflicting

    return preview


@pytest.mark.parametrize("default_has_the_keys", [False, True])
def test_results_are_known_again_once_their_dialogues_are_in(run, preview, default_has_the_keys):
    if default_has_the_keys:
        run("import_traces", results("Max"))
    run("import_traces", results("Rex"), "--set", "first")
    run("import_dialogues", json.dumps([DIALOGUE]))
    assert preview(results("Rex")) == ("first", 0, 0)


@pytest.mark.parametrize("prefix", ["a", "b"], ids=["same keys", "other keys"])
def test_another_systems_answers_are_offered_a_new_set(run, preview, prefix):
    run("import_traces", results("Max"))
    assert preview(results("Rex", prefix=prefix)) == ("zep", 4, 0)
    run("import_traces", results("Fido"), "--set", "zep")
    assert preview(results("Rex", prefix=prefix)) == ("zep-2", 4, 0)


def test_a_further_part_joins_the_set_unless_it_has_another_format(run, preview):
    run("import_traces", results("Max"))
    assert preview(results("Max", pets=["owl", "ant"])) == (None, 2, 0)
    native = {"id": "n", "question": "Why?", "reference_answer": "So", "response": "", "trace": {}}
    assert preview(json.dumps(native)) == ("zep", 1, 0)


def test_a_command_pools_two_systems_only_in_a_set_that_it_names(run):
    run("import_traces", results("Max"))
    with pytest.raises(CommandError, match=r"other responses to 4 .*\(--set file\)"):
        run("import_traces", results("Rex", prefix="b"))
    assert Case.with_hidden.count() == 4
    run("import_traces", results("Rex", prefix="b"), "--set", "default")
    assert Case.objects.count() == 8


def test_another_systems_answers_are_noticed_in_any_spacing_or_letter_case(run, preview):
    run("import_traces", results("Max"))
    assert preview(results("Rex", prefix="b").replace("What is", "what  is")) == ("zep", 4, 0)
