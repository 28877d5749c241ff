"""Write native traces from inside any memory system. It needs no Django settings or database."""

from collections.abc import Iterable
from contextlib import nullcontext, suppress
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from annotations.core.errors import Refused
from annotations.core.importing.files import Item, parse
from annotations.core.importing.traces import graph, mem0
from annotations.core.recording.case_file import CaseFile
from annotations.core.recording.log import MemoryLog
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Hit, Operation, Turn

__all__ = [
    "Dialogue",
    "Hit",
    "Recorder",
    "Refused",
    "Turn",
    "graphiti_hits",
    "mem0_hits",
    "note_graphiti_episode",
    "note_mem0_add",
]

Model = TypeVar("Model", bound=BaseModel)
Reply = TypeVar("Reply")


class Recorder:
    """One file of traces, for one configuration of one memory system.

    `setup` takes `system`, `version`, `base_model`, `dataset`, `retrieval`, `answer_prompt`,
    `both_sides_ingested` and `beside_thread`. A file with the same setup is continued.
    """

    def __init__(self, path: str | PathLike[str], **setup: str | bool | None) -> None:
        self._file = CaseFile(Path(path), _checked(Setup, setup, Path(path), "setup"))

    def __contains__(self, case_id: object) -> bool:
        """Whether the file holds this case, so that a script can skip what is done."""
        return case_id in self._file

    def dialogue(self) -> "Dialogue":
        """Start on a dialogue, with an empty memory."""
        return Dialogue(self._file)


class Dialogue(MemoryLog):
    """Note turns and writes as they happen, and each question once it is answered."""

    def __init__(self, file: CaseFile) -> None:
        super().__init__()
        self._file = file
        self._name = ""

    def answered(
        self,
        id: object,
        *,
        question: str,
        reference_answer: str,
        response: str,
        evidence: Iterable[str | Turn] | None = None,
        retrieved: Iterable[str | Hit] | None = None,
        **details: str,
    ) -> None:
        """Write one case, with the memories as they stand now.

        `evidence` names the turns that the reference answer rests on, and `retrieved` is in rank
        order. `details` are further fields of the native format, such as `category`.
        """
        fields = {
            "id": str(id),
            "question": question,
            "reference_answer": reference_answer,
            "response": response,
            "trace": self.trace(evidence, retrieved),
            "dialogue_id": self._name or str(id),
            **details,
        }
        case = _checked(CaseRecord, fields, self._file.path, f"case {id}")
        with self.new_in_store() as store:
            self._file.append(case.model_copy(update={"whole_store": store}))
        self._name = case.dialogue_id


def _checked(model: type[Model], fields: dict[str, Any], path: Path, place: str) -> Model:
    """Files may hold unknown fields, but in a call they are slips of the pen."""
    item = Item(fields, str(path), place)
    for name in fields:
        if name not in model.model_fields:
            raise item.bad(f"there is no such field; use {', '.join(model.model_fields)}", name)
    return parse(model, item)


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


def _read(shape: type[Reply], reply: object, call: str) -> Reply:
    """What a memory system's library returned, by its fields, so that none is imported."""
    with suppress(ValidationError):
        read = TypeAdapter(shape).validate_python(reply)
        # Any object passes for one whose every field may be left out.
        if getattr(read, "model_fields_set", True):
            return read
    raise Refused(f"This {type(reply).__name__} is not what {call} returns.")
