"""Zep's and Graphiti's objects as parts of a trace.

The models accept each version's field names, from JSON or straight from the libraries' classes.
Dates are story time: when a fact held, never when the service learnt of it.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, model_validator

from annotations.core.importing.dialogues.entries import spoken
from annotations.core.importing.files import Item, parse
from annotations.core.importing.traces import native
from annotations.core.importing.traces.hits import FACTS, ZEP, context_hits, similarities_only
from annotations.core.records import CaseRecord
from annotations.core.trace import Event, Hit, Memory, Operation, Speaking, Trace, Turn, Value

GRAPHITI = "Graphiti"


def _as_text(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    return "" if value is None else getattr(value, "value", value)


def _listed(value: Any) -> Any:
    """Zep 4 wraps a list in a page."""
    return (value["items"] if isinstance(value, dict) and "items" in value else value) or ()


Text = Annotated[str, BeforeValidator(_as_text)]
Listed = BeforeValidator(_listed)


class GraphObject(Value):
    model_config = ConfigDict(from_attributes=True)


class Edge(GraphObject):
    uuid: str = Field(validation_alias=AliasChoices("uuid", "uuid_"))
    fact: str
    episodes: Annotated[tuple[str, ...], Listed] = Field(
        default=(), validation_alias=AliasChoices("episodes", "episode_uuids")
    )
    valid_at: Text = ""
    invalid_at: Text = ""
    expired_at: Text = ""
    reference_time: Text = ""
    score: float | None = None

    @property
    def invalidated(self) -> bool:
        return bool(self.invalid_at or self.expired_at)


class Episode(GraphObject):
    uuid: str = Field(validation_alias=AliasChoices("uuid", "uuid_"))
    content: str
    name: Text = ""
    source: Text = ""
    role: Text = ""
    """The speaker in Zep 3, and `user` or `assistant` in Zep 4."""
    role_type: Text = ""
    role_name: Text = ""
    thread: Text = Field(default="", validation_alias=AliasChoices("thread_id", "thread_uuid"))
    valid_at: Text = ""
    created_at: Text = ""
    """In Zep, which has no `valid_at` here, the time that the caller gave the message."""
    score: float | None = None

    @property
    def timestamp(self) -> str:
        return self.valid_at or self.created_at


class Node(GraphObject):
    name: str
    summary: Text = ""
    score: float | None = None


class Observation(Node):
    name: Text = ""
    start_at: Text = ""
    end_at: Text = ""


class SearchResults(GraphObject):
    edges: Annotated[tuple[Edge, ...], Listed] = ()
    nodes: Annotated[tuple[Node, ...], Listed] = ()
    episodes: Annotated[tuple[Episode, ...], Listed] = ()
    communities: Annotated[tuple[Node, ...], Listed] = ()
    observations: Annotated[tuple[Observation, ...], Listed] = ()
    thread_summaries: Annotated[tuple[Observation, ...], Listed] = ()
    edge_reranker_scores: Annotated[tuple[float | None, ...], Listed] = ()
    context: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _from_bare_results(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"context": value}
        if isinstance(value, list) or (isinstance(value, dict) and "items" in value):
            return {"edges": value}
        return value


def episode_turn(episode: Episode) -> Turn:
    kind = (episode.role_type or episode.role).strip().lower()
    role = Speaking(kind) if kind in tuple(Speaking) else None
    speaker = episode.role_name or (episode.role if episode.role_type or not role else "")
    if episode.source == "message" and not speaker:
        # Graphiti has no field for the speaker, and asks for `speaker: words`.
        said = spoken(episode.uuid, episode.content)
    else:
        said = Turn(id=episode.uuid, text=episode.content, speaker=speaker)
    return said.model_copy(
        update={"role": role, "timestamp": episode.timestamp, "session": episode.thread}
    )


def edge_memory(
    edge: Edge,
    *,
    timestamp: str = "",
    ended_by: Episode | None = None,
    born_ended: bool = False,
) -> Memory:
    """A fact's chain: added on reading its episodes, then invalidated if it stopped holding.

    `timestamp` is that of its first episode. No field of an edge names the episode that ended
    it, so pass `ended_by` where an `add_episode` result showed which one did. A fact such as
    "lived in Oslo until May" has its end from the start, and nothing invalidated it.
    """
    events = [
        Event(
            operation=Operation.ADD,
            text=edge.fact,
            timestamp=timestamp or edge.reference_time,
            source_turns=edge.episodes,
            valid_from=edge.valid_at,
            valid_to=edge.invalid_at if born_ended else "",
        )
    ]
    if edge.invalidated and not born_ended:
        events.append(
            Event(
                operation=Operation.INVALIDATE,
                text=edge.fact,
                timestamp=ended_by.timestamp if ended_by else "",
                source_turns=(ended_by.uuid,) if ended_by else (),
                valid_from=edge.valid_at,
                valid_to=edge.invalid_at,
            )
        )
    return Memory(id=edge.uuid, events=tuple(events))


def search_hits(results: SearchResults) -> tuple[Hit, ...]:
    """What a search returned, with a ranking for each kind of object."""
    scores = dict(enumerate(results.edge_reranker_scores, 1))
    facts = [
        Hit(
            text=edge.fact,
            store=FACTS,
            rank=rank,
            score=scores.get(rank, edge.score),
            memory_id=edge.uuid,
            valid_from=edge.valid_at,
            valid_to=edge.invalid_at,
        )
        for rank, edge in enumerate(results.edges, 1)
    ]
    episodes = [
        Hit(text=e.content, store="episodes", rank=rank, score=e.score, timestamp=e.timestamp)
        for rank, e in enumerate(results.episodes, 1)
    ]
    entities = _node_hits(results.nodes, "entities")
    communities = _node_hits(results.communities, "communities")
    observations = [
        hit.model_copy(update={"valid_from": each.start_at, "valid_to": each.end_at})
        for hit, each in zip(
            _node_hits(results.observations, "observations"), results.observations, strict=True
        )
    ]
    summaries = _node_hits(results.thread_summaries, "summaries")
    rankings = (facts, entities, episodes, communities, observations, summaries)
    return tuple(hit for ranking in rankings for hit in similarities_only(ranking))


def _node_hits(nodes: Sequence[Node], store: str) -> list[Hit]:
    return [
        Hit(
            text=": ".join(filter(None, (n.name, n.summary))), store=store, rank=rank, score=n.score
        )
        for rank, n in enumerate(nodes, 1)
    ]


class Added(GraphObject):
    """What `add_episode` returns. Its edges include those that it has just invalidated."""

    episode: Episode
    edges: tuple[Edge, ...] = ()


class Graph(Value):
    episodes: Annotated[tuple[Episode, ...], Listed] = ()
    edges: Annotated[tuple[Edge, ...], Listed] | None = None
    added: tuple[Added, ...] | None = None
    evidence: tuple[str, ...] | None = None
    """The uuids or names of the episodes that the reference answer rests on."""
    search: SearchResults | None = None

    @model_validator(mode="after")
    def _evidence_is_known(self) -> Self:
        known = {name for e in self._episodes().values() for name in (e.uuid, e.name)}
        for name in self.evidence or ():
            if known and name not in known:
                raise ValueError(f"evidence names {name[:60]!r}, which is none of the episodes")
        return self

    def _episodes(self) -> dict[str, Episode]:
        return {e.uuid: e for e in (*self.episodes, *(a.episode for a in self.added or ()))}

    def trace(self) -> Trace:
        episodes = self._episodes()
        evidence = self._evidence(episodes)
        memories = None
        if self.edges is not None or self.added is not None:
            ids = {turn.id for turn in evidence}
            memories = tuple(
                sorted(
                    self._memories(episodes),
                    key=lambda memory: ids.isdisjoint(memory.events[0].source_turns),
                )
            )
        else:
            evidence = [t.model_copy(update={"extraction_recorded": False}) for t in evidence]
        return Trace(evidence=tuple(evidence) or None, memories=memories, retrieved=self._hits())

    def _evidence(self, episodes: dict[str, Episode]) -> list[Turn]:
        known = {**{e.name: e for e in episodes.values()}, **episodes}
        cited = {name for edge in self.edges or () for name in edge.episodes}
        return [
            episode_turn(known[name])
            if name in known
            else Turn(id=name, extraction_recorded=name in cited)
            for name in dict.fromkeys(episodes if self.evidence is None else self.evidence)
        ]

    def _memories(self, episodes: dict[str, Episode]) -> Iterator[Memory]:
        edges: dict[str, Edge] = {}
        ended_by: dict[str, Episode] = {}
        first_ends: dict[str, str] = {}
        for added in self.added or ():
            for edge in added.edges:
                edges[edge.uuid] = edge
                stated = added.episode.uuid in edge.episodes[:1]
                first_ends.setdefault(edge.uuid, edge.invalid_at if stated else "")
                if edge.invalidated and added.episode.uuid not in edge.episodes:
                    ended_by.setdefault(edge.uuid, added.episode)
        edges.update((edge.uuid, edge) for edge in self.edges or ())
        for edge in edges.values():
            first = episodes.get(edge.episodes[0]) if edge.episodes else None
            timestamp = first.timestamp if first else ""
            # Without the writes, only a missing expiry shows that no contradiction ended it.
            first_end = first_ends.get(edge.uuid, "" if edge.expired_at else edge.invalid_at)
            born_ended = bool(first_end) and first_end == edge.invalid_at
            yield edge_memory(
                edge, timestamp=timestamp, ended_by=ended_by.get(edge.uuid), born_ended=born_ended
            )

    def _hits(self) -> tuple[Hit, ...] | None:
        if self.search is None:
            return None
        return search_hits(self.search) or context_hits(self.search.context)


class Wrapper(Value):
    zep: Graph | None = None
    graphiti: Graph | None = None


def read(item: Item) -> CaseRecord:
    case = native.read(item)
    wrapper = parse(Wrapper, item)
    graph = wrapper.zep or wrapper.graphiti
    if graph is None:
        return case
    return native.traced(case, ZEP if wrapper.zep else GRAPHITI, graph.trace())
