"""Zep's and Graphiti's objects as parts of a trace.

The models accept each version's field names, from JSON or straight from the libraries' classes.
Dates are story time: when a fact held, never when the service learnt of it.
"""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property, partial
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, model_validator

from annotations.core.importing.dialogues.entries import spoken
from annotations.core.importing.files import Item, parse
from annotations.core.importing.files.items import at
from annotations.core.importing.traces import native
from annotations.core.importing.traces.hits import FACTS, ZEP, context_hits, similarities_only
from annotations.core.records import CaseRecord
from annotations.core.trace import Event, Hit, Memory, Operation, Speaking, Trace, Turn, Value

GRAPHITI = "Graphiti"
STORES = {"edges": FACTS, "nodes": "entities", "thread_summaries": "summaries"}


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
    uuid: str = at("uuid", "uuid_")
    fact: str
    episodes: Annotated[tuple[str, ...], Listed] = at("episodes", "episode_uuids", default=())
    valid_at: Text = ""
    invalid_at: Text = ""
    expired_at: Text = ""
    reference_time: Text = ""
    score: float | None = None

    @property
    def invalidated(self) -> bool:
        return bool(self.invalid_at or self.expired_at)


class Episode(GraphObject):
    uuid: str = at("uuid", "uuid_")
    content: str
    name: Text = ""
    source: Text = ""
    role: Text = ""
    """The speaker in Zep 3, and `user` or `assistant` in Zep 4."""
    role_type: Text = ""
    role_name: Text = ""
    thread: Text = at("thread_id", "thread_uuid", default="")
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
    start_at: Text = ""
    end_at: Text = ""
    score: float | None = None


class Observation(Node):
    name: Text = ""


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
    edge: Edge, timestamp: str = "", ended_by: Episode | None = None, *, born_ended: bool = False
) -> Memory:
    """A fact's chain: added on reading its episodes, then invalidated if it stopped holding.

    `timestamp` is that of its first episode. No field of an edge names the episode that ended
    it, so pass `ended_by` where an `add_episode` result showed which one did. A fact such as
    "lived in Oslo until May" has its end from the start, and nothing invalidated it.
    """
    event = partial(Event, text=edge.fact, valid_from=edge.valid_at, valid_to=edge.invalid_at)
    began = timestamp or edge.reference_time
    added = partial(event, operation=Operation.ADD, timestamp=began, source_turns=edge.episodes)
    if born_ended or not edge.invalidated:
        return Memory(id=edge.uuid, events=(added(),))
    when, by = (ended_by.timestamp, (ended_by.uuid,)) if ended_by else ("", ())
    ended = event(operation=Operation.INVALIDATE, timestamp=when, source_turns=by)
    return Memory(id=edge.uuid, events=(added(valid_to=""), ended))


def search_hits(results: SearchResults) -> tuple[Hit, ...]:
    """What a search returned, with a ranking for each kind of object."""
    reranked = {(FACTS, rank): each for rank, each in enumerate(results.edge_reranker_scores, 1)}
    hits: tuple[Hit, ...] = ()
    for name in ("edges", "nodes", "episodes", "communities", "observations", "thread_summaries"):
        store, found = STORES.get(name, name), enumerate(getattr(results, name), 1)
        ranking = [_hit(each, store, n, reranked.get((store, n), each.score)) for n, each in found]
        hits += similarities_only(ranking)
    return hits


def _hit(found: Edge | Episode | Node, store: str, rank: int, score: float | None) -> Hit:
    hit = partial(Hit, store=store, rank=rank, score=score)
    if isinstance(found, Episode):
        return hit(text=found.content, timestamp=found.timestamp)
    if isinstance(found, Node):
        text = ": ".join(filter(None, (found.name, found.summary)))
        return hit(text=text, valid_from=found.start_at, valid_to=found.end_at)
    start, end = found.valid_at, found.invalid_at
    return hit(text=found.fact, memory_id=found.uuid, valid_from=start, valid_to=end)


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
        for name in self.evidence or ():
            if self._known and name not in self._known:
                raise ValueError(f"evidence names {name[:60]!r}, which is none of the episodes")
        return self

    @cached_property
    def _known(self) -> dict[str, Episode]:
        """The episodes by name and by uuid."""
        episodes = [*self.episodes, *(each.episode for each in self.added or ())]
        return {e.name: e for e in episodes} | {e.uuid: e for e in episodes}

    def trace(self) -> Trace:
        hits = self.search and (search_hits(self.search) or context_hits(self.search.context))
        uuids = (each.uuid for each in (*self.episodes, *(a.episode for a in self.added or ())))
        cited = {name for edge in self.edges or () for name in edge.episodes}
        evidence = [
            episode_turn(self._known[name])
            if name in self._known
            else Turn(id=name, extraction_recorded=name in cited)
            for name in dict.fromkeys(uuids if self.evidence is None else self.evidence)
        ]
        if self.edges is None and self.added is None:
            unread = (turn.model_copy(update={"extraction_recorded": False}) for turn in evidence)
            return Trace(evidence=tuple(unread) or None, retrieved=hits)
        ids = {turn.id for turn in evidence}
        memories = sorted(self._memories(), key=lambda m: ids.isdisjoint(m.events[0].source_turns))
        return Trace(evidence=tuple(evidence) or None, memories=tuple(memories), retrieved=hits)

    def _memories(self) -> Iterator[Memory]:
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
            first = self._known.get(edge.episodes[0]) if edge.episodes else None
            timestamp = first.timestamp if first else ""
            # Without the writes, only a missing expiry shows that no contradiction ended it.
            first_end = first_ends.get(edge.uuid, "" if edge.expired_at else edge.invalid_at)
            born_ended = bool(first_end) and first_end == edge.invalid_at
            yield edge_memory(edge, timestamp, ended_by.get(edge.uuid), born_ended=born_ended)


class Wrapper(Value):
    zep: Graph | None = None
    graphiti: Graph | None = None


def read(item: Item) -> CaseRecord:
    case, given = native.read(item), parse(Wrapper, item)
    graph = given.zep or given.graphiti
    return native.traced(case, ZEP if given.zep else GRAPHITI, graph.trace()) if graph else case
