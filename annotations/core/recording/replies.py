"""mem0's and Graphiti's replies as recorder events, read by their fields with neither imported."""

from contextlib import nullcontext, suppress
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from annotations.core.errors import Refused
from annotations.core.importing.traces import graph, mem0
from annotations.core.recording.log import Held, MemoryLog
from annotations.core.trace import Hit, Operation

Reply = TypeVar("Reply")


def note_mem0_add(log: MemoryLog, result: object) -> None:
    """Note what `add` returned. Inside `ingesting`, the writes are linked to those turns."""
    for row in _read(mem0.Rows, result, "a finished call of mem0's `add`"):
        if row.event in ("UPDATE", "DELETE") and log.memory(row.id) is None:
            # The old text in a reply is only the model's claim, so it is the last resort.
            with log.narrowed(()):
                log.add(row.id, row.before or row.memory)
        if row.event == "ADD":
            log.add(row.id, row.memory, attributes=row.attributes)
        elif row.event == "UPDATE":
            log.update(row.id, row.memory)
        elif row.event == "DELETE":
            log.delete(row.id)


def mem0_hits(results: object) -> tuple[Hit, ...]:
    """What `search` returned, as retrieved memories."""
    return mem0.search_hits(_read(mem0.Rows, results, "mem0's `search`"))


def note_graphiti_episode(log: MemoryLog, result: object) -> None:
    """Note what `add_episode` returned.

    Inside `ingesting`, the facts are linked to those turns. Outside, the episode becomes the
    turn, with its uuid as the id.
    """
    added = _read(graph.Added, result, "Graphiti's awaited `add_episode`")
    with nullcontext() if log.current_turns else log.ingesting(graph.episode_turn(added.episode)):
        for edge in added.edges:
            _note_edge(log, edge, stated_here=added.episode.uuid in edge.episodes)


def graphiti_hits(results: object) -> tuple[Hit, ...]:
    """What `search` or `search_` returned, as retrieved memories."""
    return graph.search_hits(_read(graph.SearchResults, results, "Graphiti's awaited `search`"))


def _note_edge(log: MemoryLog, edge: graph.Edge, *, stated_here: bool) -> None:
    held = log.memory(edge.uuid)
    if held is None and stated_here:
        log.add(edge.uuid, edge.fact, valid_from=edge.valid_at, valid_to=edge.invalid_at)
        return
    if held is None:
        log.adopt(graph.edge_memory(edge.model_copy(update={"invalid_at": "", "expired_at": ""})))
    elif held.events[-1].text != edge.fact:
        log.update(edge.uuid, edge.fact)
    elif stated_here:
        log.restate(edge.uuid)
    events = held.events if held else ()
    ends = {e.valid_to for e in events if e.valid_to or e.operation is Operation.INVALIDATE}
    if edge.invalidated and edge.invalid_at not in ends:
        log.invalidate(edge.uuid, valid_to=edge.invalid_at)


def held_fact(edge: object) -> Held:
    """One of Graphiti's or Zep's edges."""
    fact = graph.Edge.model_validate(edge)
    return Held(
        fact.uuid,
        fact.fact,
        valid_from=fact.valid_at,
        valid_to=fact.invalid_at,
        invalidated=fact.invalidated,
        mentions=len(fact.episodes),
    )


def _read(shape: type[Reply], reply: object, call: str) -> Reply:
    """What a memory system's library returned, by its fields."""
    with suppress(ValidationError):
        read = TypeAdapter(shape).validate_python(reply)
        # Any object passes for one whose every field may be left out.
        if getattr(read, "model_fields_set", True):
            return read
    raise Refused(f"This {type(reply).__name__} is not what {call} returns.")
