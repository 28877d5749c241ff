import json
import subprocess
import sys
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from annotations.core.labelling.guideline import default_guideline
from annotations.core.taxonomy import Stage
from diagnostics.analysis import Refused, compare, diagnose
from diagnostics.core.evaluators.questions import QuestionBuilder
from tests.builders import record
from tests.scripted_server import error, in_turn, opinion

PARAPHRASE = "A racing sighthound."


def knows_dogs(request):
    return opinion("correct" if PARAPHRASE in request.text else "wrong")


def many(count, **changes):
    return [record(f"q{number}", **changes) for number in range(count)]


@pytest.fixture
def model(server):
    server.script = knows_dogs
    return {"model": "m", "base_url": server.url}


@pytest.fixture
def command(tmp_path, server, model, capsys):
    def run(name, *files, options=()):
        """The exit status, the JSON, and what went to stderr."""
        paths = [tmp_path / f"{number}.jsonl" for number in range(len(files))]
        for path, records in zip(paths, files, strict=True):
            path.write_text("\n".join(each.model_dump_json() for each in records))
        out, err, status = StringIO(), StringIO(), 0
        options = ["--json", "--model", "m", "--base-url", server.url, *options]
        try:
            call_command(name, *paths, *options, stdout=out, stderr=err)
        except CommandError as failure:
            status = failure.returncode
            err.write(str(failure))
        told = capsys.readouterr().err + err.getvalue()
        return status, json.loads(out.getvalue() or "null"), told

    return run


def test_the_model_checks_the_answers_and_the_tracer_places_the_faults(server, model):
    records = [
        record("q1", response=PARAPHRASE),
        record("q2"),
        record("q3", response="", error="Timeout"),
        record("q4", reference_answer=""),
    ]
    found = diagnose(records, **model)
    assert [row["label"] for row in found.rows] == ["correct", "2.1", "undetermined", "unscored"]
    [profile] = found.report["profiles"]
    assert (profile["checked_by"], profile["failed"]) == ("judge", 1)
    assert "Right or wrong is the verdict of m." in str(found)
    asked = QuestionBuilder(records[1], default_guideline(), 100_000).about_stage(Stage.ANSWER)
    assert len(server.requests) == 2
    assert list(asked.request().messages) in [each.body["messages"] for each in server.requests]


def test_it_also_checks_an_abstention(model):
    trap = record(reference_answer="", trap_answer="A pug", category="adversarial")
    [row] = diagnose(trap.model_copy(update={"response": PARAPHRASE}), **model).rows
    assert row["label"] == "correct"


def test_it_outranks_a_files_own_verdicts(tmp_path, model):
    asked = {"question": "Which breed?", "ground_truth": "A greyhound", "prediction": PARAPHRASE}
    (judged := tmp_path / "judged.json").write_text(json.dumps([asked | {"correct": False}]))
    (plain := tmp_path / "plain.json").write_text(json.dumps([asked]))
    assert diagnose(judged).rows[0]["label"] == "undetermined"
    assert diagnose(judged, **model).rows[0]["label"] == "correct"
    compared = compare(judged, plain, **model)
    assert (compared.passed, compared.report["checked_by"]) == (True, "judge")


def test_a_response_is_judged_once_for_both_files_and_several_at_a_time(command, server):
    server.delay = 0.05
    before = many(12, response=PARAPHRASE)
    after = [*many(10), *many(12, response=f" {PARAPHRASE}\n")[10:]]
    status, report, told = command("compare", before, after, options=["--gate"])
    assert (status, len(report["broken"]), len(server.requests)) == (4, 10, 22)
    assert server.most_in_flight > 1
    assert "Roughly 22 calls" in told
    assert "Checking" in told


def test_a_failure_is_tried_again_and_an_invalid_reply_is_repaired(server, model):
    server.script = in_turn(error(500), "Yes!", opinion("correct"))
    assert diagnose(record(), **model).rows[0]["label"] == "correct"
    assert len(server.requests) == 3


def test_a_failed_check_is_not_replaced_by_word_matching(command, server):
    server.script = lambda request: error(500) if "(q0)" in request.text else opinion("correct")
    status, report, told = command("diagnose", many(4, response="A greyhound"))
    [profile] = report["profiles"]
    assert (status, profile["accuracy"]["count"], profile["left_out"]["unscored"]) == (3, 3, 1)
    assert "1 response could not be checked. The server failed" in told


@pytest.mark.parametrize(("cap", "checked"), [("0.00812", 3), ("0.001", 0)])
def test_the_cap_leaves_the_rest_unchecked(command, server, cap, checked):
    # A call may cost 0.008, for 8,000 reply tokens, and does cost 0.00005.
    options = ["--prices", "0", "1", "--cap", cap]
    status, report, told = command("diagnose", many(10), options=options)
    assert (status, len(server.requests)) == (3, checked)
    assert sum(each["accuracy"]["total"] for each in report["profiles"]) == checked
    assert f"{10 - checked} responses could not be checked. The next call could cost" in told
    assert told.endswith("Raise the cap to go on.")


def test_a_gate_cannot_pass_on_responses_that_were_not_checked(command, server):
    server.script = lambda request: error(400) if "A dog." in request.text else opinion("correct")
    before = many(10, response=PARAPHRASE)
    status, report, _ = command("compare", before, [*many(3), *before[3:]], options=["--gate"])
    assert (status, report["newly_unscored"]) == (3, 3)


def test_a_bad_key_stops_at_once(command, server):
    server.script = lambda _: error(401)
    status, report, told = command("diagnose", many(30), options=["--provider", "llamacpp"])
    assert (status, report) == (1, None)
    assert told.endswith("The API key is missing or was rejected (HTTP 401).")
    assert len(server.requests) <= 4


def test_a_server_that_rejects_everything_is_left_alone(command, server):
    server.script = lambda _: error(400)
    status, report, _ = command("diagnose", many(60), options=["--provider", "llamacpp"])
    [profile] = report["profiles"]
    assert (status, profile["accuracy"]["rate"], profile["left_out"]["unscored"]) == (3, None, 60)
    assert len(server.requests) < 30


def test_only_a_named_key_goes_to_an_address_of_ones_own(server, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ambient-key")
    monkeypatch.setenv("OWN_API_KEY", "own-key")
    diagnose(record(), **model)
    diagnose(record(), **model, key_env="OWN_API_KEY")
    keys = [each.headers["authorization"] for each in server.requests]
    assert keys == ["Bearer none", "Bearer own-key"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": ""}, "Name the model"),
        ({"cap": 1}, "needs --prices"),
        ({"prices": (1, -1)}, "each 0 or more"),
        ({"provider": "other"}, "must be one of openai"),
        ({"base_url": "no address"}, "Give an address"),
        ({"key_env": "UNSET_API_KEY"}, "UNSET_API_KEY is not set"),
    ],
)
def test_bad_options_are_refused_before_any_call(server, model, options, message):
    with pytest.raises(Refused, match=message):
        diagnose(record(), **model | options)
    assert not server.requests


def test_without_a_model_the_openai_library_is_not_loaded():
    script = (
        "import sys; from memeval_site.cli import main;"
        "sys.argv[1:] = ['diagnose', 'docs/examples/traces.jsonl']; main();"
        "assert 'openai' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
