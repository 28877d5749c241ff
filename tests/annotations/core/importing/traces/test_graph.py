from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from annotations.core.importing.traces.graph import Edge, edge_memory
from tests.annotations.core.importing.traces.examples import cases, content, initial

MARCH, APRIL = "2024-03-04T09:15:00Z", "2024-04-19T18:40:00Z"


@pytest.mark.parametrize("name", ["facts_zep.jsonl", "facts_graphiti.jsonl"])
def test_an_invalidated_fact_keeps_the_dates_on_which_it_held(name):
    case = cases(name)[0]
    [turn] = case.trace.evidence
    assert (turn.speaker, turn.text[:15], turn.timestamp) == ("Noor", "I live in Leeds", MARCH)
    assert [(e.operation, e.valid_from, e.valid_to) for e in case.trace.memories[0].events] == [
        ("add", MARCH, ""),
        ("invalidate", MARCH, APRIL),
    ]
    assert initial(case) == ["Noor lives in Leeds"]
    stale = cases(name)[1].trace.retrieved[0]
    assert (stale.memory_id, stale.valid_to) == ("e-leeds", APRIL)
    assert "2026" not in case.model_dump_json(), "system time is not story time"


def test_add_episode_results_show_which_episode_ended_a_fact():
    ending = cases("facts_graphiti.jsonl")[0].trace.memories[0].events[-1]
    assert (ending.source_turns, ending.timestamp) == (("ep-3",), APRIL)


def test_zep_4_reads_as_zep_3(read):
    record = content("facts_zep.jsonl")[0]
    graph = record["zep"]
    for edge in graph["edges"] + graph["search"]["edges"]:
        edge.update(uuid_=edge.pop("uuid"), episode_uuids=edge.pop("episodes"))
    for e in graph["episodes"]:
        e.update(role_name=e["role"], role=e.pop("role_type"), thread_uuid=e.pop("thread_id"))
    graph["search"] = {"items": graph["search"]["edges"], "next_cursor": None}
    graph["edges"] = {"items": graph["edges"]}
    assert read([record]) == cases("facts_zep.jsonl")[:1]


def test_search_results_may_have_parallel_scores_and_entities(read):
    record = content("facts_graphiti.jsonl")[0]
    record["graphiti"]["search"] = {
        "edges": record["graphiti"]["search"],
        "edge_reranker_scores": [0.9, 0.2],
        "nodes": [{"name": "Noor", "summary": "Has a dog"}],
    }
    hits = read([record])[0].trace.retrieved
    assert [(hit.store, hit.score) for hit in hits] == [
        ("facts", 0.9),
        ("facts", 0.2),
        ("entities", None),
    ]


def test_without_edges_storage_is_not_recorded(read):
    record = content("facts_zep.jsonl")[0]
    record["zep"] = {"episodes": record["zep"]["episodes"], "search": "<FACTS>\n - A\n</FACTS>"}
    trace = read([record])[0].trace
    assert trace.memories is None
    assert [turn.extraction_recorded for turn in trace.evidence] == [False] * 3
    assert [hit.text for hit in trace.retrieved] == ["A"]


def test_an_edge_can_come_from_a_librarys_own_object():
    edge = SimpleNamespace(
        uuid="e",
        fact="F",
        episodes=["p"],
        valid_at=datetime(2024, 3, 4, tzinfo=UTC),
        invalid_at=None,
    )
    [event] = edge_memory(Edge.model_validate(edge)).events
    assert (event.source_turns, event.valid_from) == (("p",), "2024-03-04T00:00:00+00:00")


def test_evidence_that_is_none_of_the_episodes_is_refused(read):
    record = content("facts_zep.jsonl")[0]
    record["zep"]["evidence"] = ["ep-9"]
    assert "evidence names 'ep-9'" in read([record])[0].cause


def test_evidence_without_episodes_still_finds_its_facts(read):
    record = content("facts_zep.jsonl")[0]
    del record["zep"]["episodes"]
    [case] = read([record])
    assert (case.trace.evidence[0].text, initial(case)) == (None, ["Noor lives in Leeds"])
