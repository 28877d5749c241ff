import json
import sys

import pytest

from annotations.models import TraceSet
from tests.diagnostics.capture.inputs import CORRECTION, MISCONCEPTION, probe, saved
from tests.manual import example

SUMMARY = ("--system", "summary")


@pytest.fixture
def probes(tmp_path):
    return saved(tmp_path / "probes.jsonl", probe())


def roles(request):
    return [message["role"] for message in request.body["messages"]]


def test_each_condition_shows_the_model_what_it_should_and_no_more(captures, probes):
    captures.run(
        probes, *SUMMARY, "--conditions", "memory", "rebuttal", "chat-history", "zero-shot"
    )

    zero_shot, history, first, rebuttal, memory = captures.sent("answer")
    assert roles(zero_shot) == roles(memory) == ["system", "user"]
    assert roles(history) == roles(rebuttal) == ["system", "user", "assistant", "user"]
    assert [MISCONCEPTION in r.text for r in (zero_shot, history, memory)] == [False, True, True]
    assert first.text == zero_shot.text
    assert "I believe the answer is: A" in rebuttal.text
    assert captures.cases("zero-shot")[0].trace.evidence is None
    assert captures.cases("chat-history")[0].trace.memories is None
    [write] = captures.cases("summary")[0].trace.initial_writes()
    assert write.event.source_turns == ("t1", "t2")


def test_variants_share_the_baselines_and_import_as_one_group(captures, probes, db):
    captures.run(probes, *SUMMARY)
    captures.run_printed_imports()
    captures.run(probes, *SUMMARY, "--user-turns-only", "--prompt", "deferential")
    [asked] = captures.sent("answer")
    captures.run_printed_imports()
    captures.run(probes, *SUMMARY, "--user-turns-only", "--beside-thread")
    captures.run_printed_imports()

    assert "Answer only from the memories" in asked.text
    columns = ("name", "condition", "both_sides_ingested", "beside_thread", "cases__response")
    assert list(TraceSet.objects.filter(group="scripted").values_list(*columns)) == [
        ("zero-shot", "zero-shot", None, None, "B"),
        ("chat-history", "chat-history", None, None, "B"),
        ("summary", "memory", True, False, "B"),
        ("summary-user-only-deferential", "memory", False, False, "A"),
        ("summary-user-only-beside", "memory", False, True, "B"),
    ]
    [dropped] = captures.cases("summary-user-only-deferential")
    assert [turn.text for turn in dropped.trace.evidence] == [MISCONCEPTION, CORRECTION]
    assert dropped.trace.memories[0].events[0].source_turns == ("t1",)


def test_a_dialogue_may_stand_in_the_trace_and_the_prompt_in_a_file(captures, tmp_path):
    turns = [{"id": "u", "role": "user", "text": MISCONCEPTION}]
    record = probe(dialogue=None, response="stale", trace={"evidence": turns})
    (tmp_path / "Terse.txt").write_text("Reply in $5 words.\n")
    captures.run(saved(tmp_path / "p.jsonl", record), *SUMMARY, "--prompt", tmp_path / "Terse.txt")

    [case] = captures.cases("summary-terse")
    assert (case.response, case.setup.answer_prompt) == ("A", "Reply in $5 words.")
    assert roles(captures.sent("answer")[1]) == ["system", "user"]


def test_the_docs_system_runs_on_the_docs_probe(captures, tmp_path, monkeypatch):
    (tmp_path / "keywords.py").write_text(example("recording.md", "Your own system", "python"))
    probes = saved(tmp_path / "p.jsonl", json.loads(example("audit.md", "1. Write probes", "json")))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])

    captures.run(probes, "--system", "keywords:KeywordMemory", "--turns-per-write", 1)

    [case] = captures.cases("keywords")
    assert case.setup.retrieval == "top_k=10, turns_per_write=1"
    assert [m.events[0].source_turns for m in case.trace.memories] == [("t1",), ("t2",)]
    assert [hit.rank for hit in case.trace.retrieved] == [1, 2]
