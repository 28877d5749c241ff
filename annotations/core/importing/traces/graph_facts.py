"""A native record that holds Zep's or Graphiti's own objects in the place of a trace."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import model_validator

from annotations.core.importing.files import Item, parse
from annotations.core.importing.traces import native
from annotations.core.importing.traces.context_blocks import ZEP, context_hits
from annotations.core.importing.traces.format import Fields, Format
from annotations.core.importing.traces.graph import (
    Edge,
    Episode,
    GraphObject,
    Listed,
    SearchResults,
    edge_memory,
    episode_turn,
    search_hits,
)
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Hit, Memory, Trace, Turn, Value

GRAPHITI = "Graphiti"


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


def matches(fields: Fields) -> bool:
    return "zep" in fields or "graphiti" in fields


def read(item: Item) -> CaseRecord:
    case = native.read(item)
    wrapper = parse(Wrapper, item)
    graph = wrapper.zep or wrapper.graphiti
    if graph is None:
        return case
    setup = case.setup or Setup()
    system = setup.system or (ZEP if wrapper.zep else GRAPHITI)
    return case.model_copy(
        update={"setup": setup.model_copy(update={"system": system}), "trace": graph.trace()}
    )


GRAPH_FACTS = Format("Zep or Graphiti facts", matches, read)
