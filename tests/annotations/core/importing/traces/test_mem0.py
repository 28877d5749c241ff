"""mem0's replies in the place of a trace, and through the recorder."""

import json

import pytest

from annotations.core.display.columns import Columns
from annotations.core.errors import BadFile
from annotations.recorder import Recorder, Refused, Turn, mem0_hits, note_mem0_add
from diagnostics.analysis import diagnose
from diagnostics.core.evaluators.protocols import Protocol
from diagnostics.core.evaluators.tracer.verdict import survival_in, trace_fault
from tests.diagnostics.core.evaluators.judging import alone, panelist
from tests.samples import read_traces
from tests.scripted_server import finds

BOAT = {"id": "a", "memory": "Has a boat named Petrel", "score": 0.7, "metadata": None}
SAILS = {"id": "a", "memory": "Enjoys sailing", "updated_at": "2024-06-02T10:00:00Z"}
TEA = {"id": "b", "memory": "Drinks green tea", "score": 0.2}


def change(event, old, new, key="a", **more):
    return {
        "id": "h",
        "memory_id": key,
        "event": event,
        "old_memory": old,
        "new_memory": new,
    } | more


ADDED = change("ADD", None, BOAT["memory"], created_at="2024-05-03T10:00:00Z")
UPDATED = change("UPDATE", BOAT["memory"], SAILS["memory"], updated_at=SAILS["updated_at"])
DELETED = change("DELETE", BOAT["memory"], None)
TEA_ADDED = change("ADD", None, TEA["memory"], "b")


def record(**replies):
    return {
        "id": "q",
        "question": "What is the boat called?",
        "reference_answer": "Petrel",
        "response": "Gannet",
        "trace": {"evidence": [{"id": "t1", "text": "We named the boat Petrel."}]},
        "mem0": replies,
    }


@pytest.fixture
def case(read):
    return lambda **replies: read([record(**replies)])[0]


@pytest.mark.parametrize(
    "memories",
    [
        {"results": [SAILS, TEA]},
        {"results": [SAILS, TEA], "relations": []},
        [SAILS, TEA],
        {"count": 2, "next": None, "previous": None, "results": [SAILS, TEA]},
        [{"count": 2, "results": [SAILS]}, {"count": 2, "results": [TEA]}],
    ],
)
@pytest.mark.parametrize(
    "history",
    [
        [ADDED, TEA_ADDED, UPDATED],
        [[UPDATED, ADDED], [TEA_ADDED], [UPDATED, ADDED]],
        {"a": [ADDED, UPDATED], "b": [TEA_ADDED]},
        [UPDATED, TEA_ADDED],
    ],
)
def test_every_shape_gives_the_same_trace(case, memories, history):
    found = case(memories=memories, history=history, search=[TEA])
    assert [[(e.operation, e.text) for e in m.events] for m in found.trace.memories] == [
        [("add", "Has a boat named Petrel"), ("update", "Enjoys sailing")],
        [("add", "Drinks green tea")],
    ]
    assert [(h.memory_id, h.rank, h.score) for h in found.trace.retrieved] == [("b", 1, 0.2)]
    assert (found.setup.system, found.trace.evidence[0].id) == ("mem0", "t1")
    assert found.trace.history_recorded


@pytest.mark.parametrize(
    ("replies", "outcome", "survival"),
    [
        ({"memories": [TEA], "history": [TEA_ADDED]}, "1.1", (False, False, False)),
        ({"memories": [], "history": []}, "1.1", (False, False, False)),
        ({"memories": [SAILS], "history": [ADDED, UPDATED]}, "2.3", (True, False, False)),
        ({"memories": [], "history": [ADDED, DELETED]}, "2.2", (True, False, False)),
        ({"history": [ADDED]}, "3.1", (True, True, False)),
        ({"memories": [TEA]}, None, (None, False, False)),
        ({"memories": []}, None, (None, False, False)),
        ({"memories": [TEA], "history": []}, None, (None, False, False)),
        ({"memories": [SAILS, TEA], "history": [ADDED, UPDATED]}, "2.3", (None, False, False)),
        ({"memories": [BOAT]}, "3.1", (None, True, False)),
        ({"memories": [TEA], "search": [BOAT]}, "4", (None, True, True)),
        ({}, None, (None, None, False)),
    ],
)
def test_the_tracer_says_no_more_than_the_replies_show(case, replies, outcome, survival):
    found = case(**{"search": {"results": []}} | replies)
    verdict = trace_fault(found).outcome
    assert verdict.startswith(outcome) if outcome else verdict is None
    assert survival_in(found)[2:5] == survival


def test_a_dump_is_shown_as_what_was_kept(case):
    page = Columns(case(memories=[BOAT], search=[]), aids=True)
    assert (page.initial, page.extraction_recorded) == ([], False)
    assert [(group.folded_as or "", len(group.entries)) for group in page.chains] == [("", 1)]
    assert page.facts[0][3:6] == ("not-recorded", "yes", "no")


@pytest.mark.parametrize(
    ("protocol", "found", "outcome"),
    [
        (Protocol.STAGED, "2.3", None),
        (Protocol.STAGED, "3.1", "3.1"),
        (Protocol.WHOLE_TRACE, "3.1", "3.1"),
    ],
)
def test_a_judge_of_a_dump_can_blame_retrieval_but_not_update(case, protocol, found, outcome):
    judge = panelist(finds(found))
    assert alone(judge, case(memories=[BOAT], search=[]), protocol).diagnosis.outcome == outcome
    assert any("as kept in the end" in request.text for request in judge.chat.requests)


def test_findings_give_no_rate_for_the_stages_that_a_dump_hides(tmp_path):
    rows = [record(memories=[each], search=[]) | {"id": each["id"]} for each in (BOAT, TEA)]
    (tmp_path / "dump.json").write_text(json.dumps(rows))
    found = diagnose(tmp_path / "dump.json")
    [profile] = found.report["profiles"]
    assert "Record the history of the memories too" in " ".join(str(found).split())
    assert profile["unrecorded"] == ["1", "2"]
    assert [profile["by_stage"][stage]["rate"] for stage in "123"] == [None, None, 0.5]
    assert [profile["survival"][step]["total"] for step in ("stored", "kept")] == [0, 2]


def test_what_the_graph_gave_is_retrieved_too(case):
    relation = {"source": "boat", "relationship": "is_named", "destination": "petrel"}
    found = case(memories=[BOAT], search={"results": [], "relations": [relation]})
    assert [(hit.text, hit.store) for hit in found.trace.retrieved] == [
        ("boat is named petrel", "graph")
    ]


def test_a_date_in_the_metadata_wins_over_the_time_of_the_write(case):
    dated = BOAT | {"metadata": {"timestamp": "8 May, 2023"}, "created_at": "2026-01-01T00:00:00Z"}
    trace = case(memories=[dated], history=[ADDED], search=[dated]).trace
    assert {trace.memories[0].events[0].timestamp, trace.retrieved[0].timestamp} == {"8 May, 2023"}


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ({"results": [TEA]}, "put mem0's replies under `memories`"),
        ({"memories": {"count": 250, "results": [TEA]}}, "has 1 of 250"),
        ({"memories": [{"id": "a"}]}, "mem0.memories[0].memory: it is missing"),
        ({"history": [TEA]}, "mem0.history[0].memory_id: it is missing"),
    ],
)
def test_replies_that_would_mislead_are_refused(case, replies, message):
    refusal = case(**replies)
    assert isinstance(refusal, BadFile)
    assert message in str(refusal)


def test_the_recorder_takes_the_librarys_and_the_platforms_replies(tmp_path):
    dialogue = Recorder(tmp_path / "traces.jsonl").dialogue()
    replies = [
        {"results": [BOAT | {"event": "ADD"}]},
        [{"id": "a", "event": "UPDATE", "data": {"memory": "Enjoys sailing"}}],
        {"results": [{"id": "a", "event": "DELETE", "memory": "?"}, TEA | {"event": "DELETE"}]},
    ]
    for number, reply in enumerate(replies):
        with dialogue.ingesting(Turn(id=f"t{number}", text="Well.")):
            note_mem0_add(dialogue, reply)
    hits = mem0_hits({"results": [TEA]})
    dialogue.answered("q", question="Boat?", reference_answer="P", response="G", retrieved=hits)

    [case] = read_traces(tmp_path / "traces.jsonl")
    assert [
        (w.event.operation, w.event.text, w.event.source_turns) for w in case.trace.writes()
    ] == [
        ("add", "Has a boat named Petrel", ("t0",)),
        ("update", "Enjoys sailing", ("t1",)),
        ("delete", "Enjoys sailing", ("t2",)),
        ("add", "Drinks green tea", ()),
        ("delete", "Drinks green tea", ("t2",)),
    ]
    assert [(hit.memory_id, hit.score) for hit in case.trace.retrieved] == [("b", 0.2)]


@pytest.mark.parametrize(
    "reply", [None, "ok", {"status": "PENDING"}, [{"status": "PENDING", "event_id": "e"}]]
)
def test_the_recorder_refuses_a_write_that_has_not_finished(tmp_path, reply):
    with pytest.raises(Refused, match="a finished call of mem0's `add`"):
        note_mem0_add(Recorder(tmp_path / "traces.jsonl").dialogue(), reply)
