import json
import shutil

import pytest

from annotations.core.errors import BadFile
from annotations.core.records import Setup
from tests.annotations.core.importing.traces.examples import cases, chain, content
from tests.samples import RUN, read_traces


@pytest.fixture
def envelope():
    return content("run_mem0/traces.jsonl")[-1]


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(RUN, tmp_path / "run")


def test_an_envelope_gives_the_setup_and_the_chains_but_no_evidence():
    case = cases("run_mem0")[0]
    assert (case.id, case.question_id, case.trace.evidence) == ("conv-1:q1", "q1", None)
    assert case.setup == Setup(
        system="mem0", base_model="small-chat-model", dataset="LoCoMo", retrieval="top_k=3"
    )
    assert [(e.operation, e.source_turns, e.timestamp) for e in case.trace.memories[0].events] == [
        ("add", ("session_1",), "9:15 am on 4 March, 2024"),
        ("update", ("session_3",), "11:05 am on 2 June, 2024"),
    ]


@pytest.mark.parametrize(
    "dress",
    [lambda item: item, lambda item: f"- {item['memory']}", lambda item: item | {"memory": None}],
)
def test_only_what_reached_the_model_counts_as_retrieved(read, envelope, dress):
    assert len(envelope["events"][3]["output"]["candidates"]) == 3
    output = envelope["events"][4]["output"]
    output["context_items"] = [dress(item) for item in output["context_items"]]
    hits = read([envelope])[0].trace.retrieved
    assert [(hit.memory_id, hit.score) for hit in hits] == [("m-move", 0.74), ("m-dog", 0.61)]


def test_stages_without_events_are_not_recorded(read, envelope):
    [case] = read([envelope | {"events": []}])
    assert (case.trace.memories, case.trace.retrieved) == (None, None)


def test_a_mem_gets_its_tags_from_raw_and_loses_its_distances():
    trace = cases("events_amem.jsonl")[0].trace
    assert [event.attributes["tags"] for event in trace.memories[0].events] == [
        "pets",
        "pets, beach",
    ]
    assert trace.memories[2].events[-1].operation == "link"
    assert [(hit.rank, hit.score) for hit in trace.retrieved] == [(1, None), (2, None)]


def test_memoryos_has_no_scores_no_ranking_and_no_recorded_updates():
    trace = cases("events_memoryos.jsonl")[0].trace
    assert not trace.updates_recorded
    assert {(hit.score, hit.rank, hit.memory_id) for hit in trace.retrieved} == {(None,) * 3}


def test_openclaw_gets_its_files_from_raw():
    memories = cases("events_openclaw.jsonl")[0].trace.memories
    assert [memory.id for memory in memories] == ["MEMORY.md", "memory/2024-06-02.md"]
    (_, first), (_, second) = chain(memories[0])
    assert second == f"{first}\n- Noor moved from Leeds to Porto\n- Noor works at the aquarium"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"event_id": "conv-1:q4:evt_0001"}, "two events have the same event_id"),
        ({"sequence": 1}, "events[1].sequence is not above the one before"),
        ({"trace_id": "other"}, "events[1].trace_id is that of another trace"),
        ({"parent_event_id": "x"}, "events[1].parent_event_id names no event of this trace"),
    ],
)
def test_events_must_fit_together(read, envelope, change, cause):
    envelope["events"][1] |= change
    assert read([envelope])[0].cause == cause


def test_a_later_version_is_refused(read, envelope):
    assert "only version 2" in read([envelope | {"schema_version": "3.0"}])[0].cause


def test_a_failed_call_makes_a_case_with_no_response(read, envelope):
    envelope["events"][1] |= {"status": "error", "error": {"type": "X", "message": "No quota"}}
    [case] = read([envelope])
    assert (case.response, case.error) == ("", "memory_update: No quota")


def test_a_run_keeps_the_last_rerun_and_reports_what_never_succeeded():
    rerun, first, _, _, failure = read_traces(RUN)
    assert (rerun.place, first.response) == ("line 1", "I don't know the breed.")
    assert (failure.id, failure.response, failure.error) == ("conv-1:q3", "", "Request timed out")


def test_a_runs_trace_file_alone_gives_the_same_cases():
    assert cases("run_mem0/traces.jsonl") == cases("run_mem0")[:-1]


def test_the_manifest_fills_in_what_the_envelopes_omit(run, envelope):
    (run / "traces.jsonl").write_text(json.dumps(envelope | {"framework": "fake"}))
    (run / "errors.jsonl").write_text("")
    assert [case.setup.system for case in read_traces(run)] == ["mem0"]


def test_legacy_lines_read_as_their_merged_file(run):
    first, second = content("subjects.json")["conv-1"]
    lines = [
        json.dumps({"record_id": r["trace_id"], "conversation_id": "conv-1", "records": [r]})
        for r in (first, first, second)
    ]
    (run / "traces.jsonl").unlink()
    (run / "legacy_traces.jsonl").write_text("\n".join(lines))
    rerun, *found, failure = read_traces(run)
    assert "run again" in rerun.message
    assert found == cases("subjects.json")
    assert failure.id == "conv-1:q3"


def test_a_run_that_answered_nothing_is_its_failures(run):
    (run / "traces.jsonl").write_text("")
    assert [(case.answered, bool(case.error)) for case in read_traces(run)] == [(False, True)] * 2


def test_a_folder_without_traces_or_errors_is_refused(run):
    with pytest.raises(BadFile, match="this folder has no JSON"):
        read_traces(run.parent)


def test_stages_and_statuses_are_read_in_any_case(read):
    records = content("events_amem.jsonl")
    as_written = read(records)
    for event in (event for record in records for event in record["events"]):
        event |= {name: f" {event[name].title()} " for name in ("stage", "status")}
    assert read(records) == as_written
