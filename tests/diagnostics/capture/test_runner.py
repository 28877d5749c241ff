import threading
from contextlib import nullcontext

import pytest
from django.core.management import CommandError
from filelock import FileLock

from diagnostics.capture.plan import Dataset
from diagnostics.capture.systems.summary import SummaryMemory
from tests.diagnostics.capture.inputs import failing, kind_of, locomo, model, probe, saved
from tests.installation import Installation
from tests.real_data import LOCOMO, real_file
from tests.scripted_server import HANG_UP, completion, error, in_turn

SUMMARY = ("--system", "summary")


class Crashing(SummaryMemory):
    def search(self, question):
        return {}["index"]


class Searchless:
    name = version = retrieval = "1"

    def __init__(self, context):
        pass


@pytest.fixture
def dataset(tmp_path):
    return saved(tmp_path / "locomo.json", locomo("conv-1"), locomo("conv-2"))


def test_after_kill_9_it_goes_on_from_the_memory_that_it_had(captures, dataset, tmp_path):
    reached, killed = threading.Event(), threading.Event()

    def hang_on_the_second_question(request):
        if kind_of(request) == "answer" and "When was" in request.text:
            reached.set()
            killed.wait()
        return model(request)

    captures.server.script = hang_on_the_second_question
    installation = Installation(tmp_path / "home")
    process = installation.start(*captures.arguments(dataset, *SUMMARY))
    try:
        assert reached.wait(120), process.log.read_text()
    finally:
        installation.stop()
        killed.set()
    assert not list(installation.home.glob("*.sqlite3"))
    with (captures.folder / "summary.jsonl").open("a") as file:
        file.write('{"id":"conv-1_1","quest')

    captures.run(dataset, *SUMMARY)

    ids = [case.id for case in captures.cases("summary")]
    assert ids == [f"conv-{dialogue}_{n}" for dialogue in (1, 2) for n in range(3)]
    assert (len(captures.sent("summarise")), len(captures.sent("answer"))) == (2, 5)
    assert not list(captures.folder.glob("*.unanswered"))
    assert "6/6" in captures.err.getvalue()


def test_a_finished_capture_calls_nothing_and_a_limit_can_be_raised(captures, dataset):
    captures.run(dataset, *SUMMARY, "--limit", 1)
    captures.run(dataset, *SUMMARY, "--limit", 1)
    assert captures.server.requests == []
    captures.run(dataset, *SUMMARY)
    assert "# summary: 6 of 6 cases" in captures.out.getvalue()


@pytest.mark.parametrize("script", [model, failing("answer", error(400))])
def test_it_does_not_resume_with_other_settings_or_data(captures, dataset, script):
    captures.server.script = script
    with pytest.raises(CommandError) if script is not model else nullcontext():
        captures.run(dataset, *SUMMARY, "--limit", 1)

    with pytest.raises(CommandError, match="base model 'scripted', not 'other'"):
        captures.run(dataset, *SUMMARY, "--model", "other")
    with pytest.raises(CommandError, match=r"turns_per_write=session', not .*turns_per_write=2"):
        captures.run(dataset, *SUMMARY, "--turns-per-write", 2)
    with pytest.raises(CommandError, match=r"other settings \(dataset 'LoCoMo \(sha256"):
        captures.run(saved(dataset, locomo("conv-1")), *SUMMARY)
    assert captures.server.requests == []


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (error(500, message="[red]\x1b"), "[red] . It was tried 4 times"),
        (HANG_UP, "failed"),
        (completion(""), "empty"),
        (completion("Half an ans", finish_reason="length"), "cut off"),
        (completion(None, refusal="No."), "refused"),
    ],
)
def test_a_failed_call_never_becomes_a_response(captures, dataset, failure, cause):
    captures.server.script = failing("answer", failure, when="When was")
    with pytest.raises(CommandError, match="Cases not written: 2") as stopped:
        captures.run(dataset, *SUMMARY)
    assert stopped.value.returncode == 3
    assert "Left out summary, case conv-2_1." in captures.err.getvalue()
    assert cause in captures.err.getvalue()
    assert [case.response for case in captures.cases("summary")] == ["B"] * 4

    captures.server.script = model
    captures.run(dataset, *SUMMARY)
    assert (len(captures.cases("summary")), len(captures.server.requests)) == (6, 2)


def test_a_rate_limit_and_a_passing_outage_are_waited_out(captures, dataset):
    captures.server.script = in_turn(*[error(429)] * 5, error(503), model)
    captures.run(dataset, *SUMMARY)
    assert len(captures.cases("summary")) == 6


@pytest.mark.parametrize(
    ("failure", "calls", "cause"),
    [
        (error(401), 1, "rejected"),
        (error(429), 10, "Waiting 9 times did not help"),
        (error(429, headers={"Retry-After": "86400"}), 1, "86,400 seconds"),
        (error(500), 20, "5 attempts in a row"),
    ],
)
def test_it_pauses_when_every_call_would_fail(captures, tmp_path, failure, calls, cause):
    probes = saved(tmp_path / "probes.jsonl", *(probe(f"p{n}") for n in range(9)))
    captures.server.script = lambda request: failure
    with pytest.raises(CommandError, match=f"Paused. .*{cause}.* not written: 9"):
        captures.run(probes, "--conditions", "zero-shot")
    assert len(captures.server.requests) == calls


@pytest.mark.parametrize(
    ("failure", "passes"),
    [
        (error(500), True),
        (error(429), True),
        (error(400), False),
        (error(401), False),
        (error(429, "insufficient_quota"), False),
        (completion("Half an ans", finish_reason="length"), False),
    ],
)
def test_only_an_outage_ends_with_the_advice_to_run_it_again(captures, dataset, failure, passes):
    captures.server.script = lambda request: failure
    with pytest.raises(CommandError) as stopped:
        captures.run(dataset, *SUMMARY)
    said = str(stopped.value)
    assert ("same command" in said, "Remove the cause" in said) == (passes, not passes)


def test_a_crash_in_a_system_is_placed_and_writes_no_case(captures, dataset):
    with pytest.raises(CommandError, match=r"not written: 6\. Remove the cause"):
        captures.run(dataset, "--system", f"{__name__}:Crashing")
    assert f"dialogue conv-1. KeyError at {__file__}, line" in captures.err.getvalue()


def test_two_captures_do_not_share_a_folder(captures, dataset):
    with (
        FileLock(captures.folder / ".capture.lock"),
        pytest.raises(CommandError, match="Another capture is writing"),
    ):
        captures.run(dataset, *SUMMARY)


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([{"id": "x"}], SUMMARY, "not LoCoMo, .* or a file of probes"),
        ([probe(), probe()], SUMMARY, "line 2: line 1 has the id 'p1' as well"),
        ([probe(), probe("p2", biased_answer="")], SUMMARY, "line 2, field biased_answer"),
        ([probe(), "text"], SUMMARY, "line 2"),
        ([probe(dialogue=[])], SUMMARY, "field dialogue: it is missing or empty"),
        ([probe(dialogue=[{"role": "bot", "text": "Hi"}])], SUMMARY, r"dialogue\[0\].role"),
        ([probe(trace={"evidence": [{"id": "t"}]})], SUMMARY, "needs a text and the role"),
        ([locomo() | {"qa": []}], SUMMARY, "holds no questions"),
        ([locomo()], (*SUMMARY, "--user-turns-only"), "between two people"),
        ([locomo()], ("--conditions", "rebuttal"), "only probes have"),
        ([probe()], (), "Name the memory system with --system"),
        ([probe()], ("--system", "nope"), "no memory system 'nope'"),
        ([probe()], ("--system", "no_such_module:Memory"), "Cannot load .*ModuleNotFoundError"),
        ([probe()], ("--system", f"{__name__}:Searchless"), "lacks ingest, search, close"),
        ([probe()], ("--system", "mem0"), "needs an --embedding-model"),
        ([probe()], (*SUMMARY, "--prompt", "humble"), "takes neutral, deferential or a file"),
        ([probe()], (*SUMMARY, "--key-env", "SECRET_KEY"), "ends in _API_KEY"),
        ([probe()], (*SUMMARY, "--key-env", "UNSET_API_KEY"), "UNSET_API_KEY is not set"),
        ([probe()], (*SUMMARY, "--base-url", "nowhere"), "Give an address"),
        ([probe()], (*SUMMARY, "--top-k", 0), "1 or more"),
    ],
)
def test_bad_input_is_refused_before_any_call(captures, tmp_path, records, options, message):
    with pytest.raises(CommandError, match=message):
        captures.run(saved(tmp_path / "input.jsonl", *records), *options)
    assert captures.server.requests == []
    assert not captures.folder.exists()


def test_the_published_locomo_gives_every_question_with_evidence_from_its_dialogue():
    samples = list(Dataset(real_file(LOCOMO)).dialogues())

    cases = [case for sample in samples for case in sample.cases]
    assert (len(cases), sum(case.expected == "abstention" for case in cases)) == (1986, 444)
    for sample in samples:
        cited = {turn for case in sample.cases for turn in case.trace.evidence or ()}
        assert cited
        assert cited <= set(sample.turns)
