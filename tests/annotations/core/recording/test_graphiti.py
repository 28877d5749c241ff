import os
from datetime import UTC, datetime
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from annotations.recorder import Recorder, Refused, Turn, graphiti_hits, note_graphiti_episode
from tests.samples import read_traces

MAY, JUNE = datetime(2023, 5, 3, tzinfo=UTC), datetime(2023, 6, 9, tzinfo=UTC)
ASKED = {"question": "Where does Noor live?", "reference_answer": "Porto", "response": "Leeds"}


@pytest.fixture(scope="module")
def graphiti():
    """Builders of graphiti-core's own objects."""
    with patch.dict(os.environ, GRAPHITI_TELEMETRY_ENABLED="false", PYTHON_DOTENV_DISABLED="1"):
        edges, nodes, core, search = (
            import_module(f"graphiti_core.{name}")
            for name in ("edges", "nodes", "graphiti", "search.search_config")
        )

    def edge(uuid, fact, episodes, **dates):
        ends = {"source_node_uuid": "n1", "target_node_uuid": "n2", "name": "LIVES_IN"}
        return edges.EntityEdge(
            uuid=uuid, fact=fact, episodes=episodes, group_id="g", created_at=JUNE, **ends, **dates
        )

    def added(uuid, content, date, *found):
        episode = nodes.EpisodicNode(
            uuid=uuid,
            name="turn",
            group_id="g",
            source=nodes.EpisodeType.message,
            source_description="chat",
            content=content,
            valid_at=date,
        )
        unused = {
            name: [] for name in ("episodic_edges", "nodes", "communities", "community_edges")
        }
        return core.AddEpisodeResults(episode=episode, edges=list(found), **unused)

    return SimpleNamespace(
        edge=edge, added=added, Node=nodes.EntityNode, Results=search.SearchResults
    )


@pytest.fixture
def dialogue(tmp_path):
    return Recorder(tmp_path / "traces.jsonl", system="Graphiti").dialogue()


def test_a_contradicted_fact_is_invalidated_by_its_episode(graphiti, dialogue, tmp_path):
    leeds = graphiti.edge("e1", "Noor lives in Leeds", ["p1"], valid_at=MAY)
    note_graphiti_episode(dialogue, graphiti.added("p1", "Noor: I live in Leeds", MAY, leeds))
    leeds.invalid_at = leeds.expired_at = JUNE
    porto = graphiti.edge("e2", "Noor lives in Porto", ["p2"], valid_at=JUNE)
    note_graphiti_episode(dialogue, graphiti.added("p2", "Noor: Now Porto", JUNE, porto, leeds))
    note_graphiti_episode(dialogue, graphiti.added("p3", "Noor: Hello", JUNE, leeds))
    dialogue.answered("q1", **ASKED, evidence=["p2"], retrieved=graphiti_hits([leeds, porto]))

    [case] = read_traces(tmp_path / "traces.jsonl")
    [said], (old, new) = case.trace.evidence, case.trace.memories
    assert (said.speaker, said.text) == ("Noor", "Now Porto")
    assert [(e.operation, e.source_turns, e.valid_from, e.valid_to) for e in old.events] == [
        ("add", ("p1",), MAY.isoformat(), ""),
        ("invalidate", ("p2",), MAY.isoformat(), JUNE.isoformat()),
    ]
    assert new.events[0].source_turns == ("p2",)
    assert [(hit.memory_id, hit.valid_to, hit.score) for hit in case.trace.retrieved] == [
        ("e1", JUNE.isoformat(), None),
        ("e2", "", None),
    ]


def test_a_repeated_fact_is_linked_to_each_of_the_callers_own_turns(graphiti, dialogue):
    for turn, episodes in (("t1", ["p1"]), ("t2", ["p1", "p2"])):
        edge = graphiti.edge("e1", "Noor lives in Leeds", episodes)
        with dialogue.ingesting(Turn(id=turn, text="Leeds")):
            note_graphiti_episode(dialogue, graphiti.added(episodes[-1], "Leeds", MAY, edge))

    assert [event.source_turns for event in dialogue.memory("e1").events] == [("t1", "t2")]


def test_a_fact_from_before_the_recording_keeps_its_own_source(graphiti, dialogue):
    old = graphiti.edge("e1", "Noor lives in Leeds", ["p0"], invalid_at=JUNE)
    note_graphiti_episode(dialogue, graphiti.added("p1", "Noor: I left Leeds", JUNE, old))

    assert [event.source_turns for event in dialogue.memory("e1").events] == [("p0",), ("p1",)]


def test_search_results_keep_their_scores_and_kinds(graphiti):
    results = graphiti.Results(
        edges=[graphiti.edge("e1", "Noor lives in Porto", ["p1"])],
        edge_reranker_scores=[0.8],
        nodes=[graphiti.Node(name="Noor", summary="Has a dog", group_id="g")],
    )
    assert [(hit.store, hit.text, hit.score) for hit in graphiti_hits(results)] == [
        ("facts", "Noor lives in Porto", 0.8),
        ("entities", "Noor: Has a dog", None),
    ]
    assert graphiti_hits([]) == graphiti_hits(graphiti.Results()) == ()


def test_a_forgotten_await_is_refused(dialogue):
    async def call():
        pass

    pending = call()
    with pytest.raises(Refused, match="coroutine is not what Graphiti's awaited `search`"):
        graphiti_hits(pending)
    with pytest.raises(Refused, match="awaited `add_episode`"):
        note_graphiti_episode(dialogue, pending)
    pending.close()
