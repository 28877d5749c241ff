import json

import pytest

from diagnostics.core.evaluators.tracer import trace_fault
from tests.samples import read_traces

EPISODE = {"uuid": "p1", "content": "Ann: I live in Oslo until May."}
EDGE = {
    "uuid": "e1",
    "fact": "Ann lives in Oslo",
    "episodes": ["p1"],
    "invalid_at": "2023-05-01T00:00:00Z",
}


def read(tmp_path, graph):
    case = {
        "id": "1",
        "question": "Where does Ann live?",
        "reference_answer": "Oslo",
        "response": "Rome",
    }
    (path := tmp_path / "t.jsonl").write_text(json.dumps(case | {"zep": graph}))
    [record] = read_traces(path)
    return record


@pytest.mark.parametrize(
    "graph",
    [
        {"added": [{"episode": EPISODE, "edges": [EDGE | {"expired_at": "2026-01-01"}]}]},
        {"episodes": [EPISODE], "edges": [EDGE]},
    ],
)
def test_a_fact_that_is_born_with_an_end_was_not_invalidated(tmp_path, graph):
    record = read(tmp_path, graph | {"search": []})
    [event] = record.trace.memories[0].events
    assert (event.operation, event.valid_to) == ("add", EDGE["invalid_at"])
    assert trace_fault(record).outcome == "3.1"


def test_zeps_observations_are_retrieved_memories(tmp_path):
    seen = {"uuid": "o1", "name": "Homes", "summary": "Ann moves often", "start_at": "2021-01-01"}
    [hit] = read(tmp_path, {"search": {"observations": [seen]}}).trace.retrieved
    assert (hit.text, hit.store, hit.valid_from) == (
        "Homes: Ann moves often",
        "observations",
        "2021-01-01",
    )
