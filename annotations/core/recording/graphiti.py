"""Graphiti's results as recorder events. It reads them by their fields, and imports no Graphiti."""

from contextlib import nullcontext

from annotations.core.importing.traces.graph import (
    Added,
    Edge,
    SearchResults,
    edge_memory,
    episode_turn,
    search_hits,
)
from annotations.core.recording.log import Held, MemoryLog, read_reply
from annotations.core.trace import Hit, Operation


def note_graphiti_episode(log: MemoryLog, result: object) -> None:
    """Note what `add_episode` returned.

    Inside `ingesting`, the facts are linked to those turns. Outside, the episode becomes the
    turn, with its uuid as the id.
    """
    added = read_reply(Added, result, "Graphiti's awaited `add_episode`")
    with nullcontext() if log.current_turns else log.ingesting(episode_turn(added.episode)):
        for edge in added.edges:
            _note_edge(log, edge, stated_here=added.episode.uuid in edge.episodes)


def graphiti_hits(results: object) -> tuple[Hit, ...]:
    """What `search` or `search_` returned, as retrieved memories."""
    return search_hits(read_reply(SearchResults, results, "Graphiti's awaited `search`"))


def _note_edge(log: MemoryLog, edge: Edge, *, stated_here: bool) -> None:
    held = log.memory(edge.uuid)
    if held is None and stated_here:
        log.add(edge.uuid, edge.fact, valid_from=edge.valid_at, valid_to=edge.invalid_at)
        return
    if held is None:
        log.adopt(edge_memory(edge.model_copy(update={"invalid_at": "", "expired_at": ""})))
    elif held.events[-1].text != edge.fact:
        log.update(edge.uuid, edge.fact)
    elif stated_here:
        log.restate(edge.uuid)
    ends = (
        {e.valid_to for e in held.events if e.valid_to or e.operation is Operation.INVALIDATE}
        if held
        else ()
    )
    if edge.invalidated and edge.invalid_at not in ends:
        log.invalidate(edge.uuid, valid_to=edge.invalid_at)


def held_fact(edge: object) -> Held:
    """One of Graphiti's or Zep's edges."""
    fact = Edge.model_validate(edge)
    return Held(
        fact.uuid,
        fact.fact,
        valid_from=fact.valid_at,
        valid_to=fact.invalid_at,
        invalidated=fact.invalidated,
        mentions=len(fact.episodes),
    )
