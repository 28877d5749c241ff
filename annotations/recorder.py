"""Write native traces from inside any memory system. It needs no Django settings or database."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from annotations.core.errors import Refused
from annotations.core.importing.files import Item, parse
from annotations.core.recording.case_file import CaseFile
from annotations.core.recording.log import MemoryLog
from annotations.core.recording.replies import (
    graphiti_hits,
    mem0_hits,
    note_graphiti_episode,
    note_mem0_add,
)
from annotations.core.records import CaseRecord, Setup
from annotations.core.trace import Hit, Turn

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
        handed_over = self._handed_over
        try:
            self._file.append(case.model_copy(update={"whole_store": self.new_in_store()}))
        except Refused:
            self._handed_over = handed_over
            raise
        self._name = case.dialogue_id


def _checked(model: type[Model], fields: dict[str, Any], path: Path, place: str) -> Model:
    """Files may hold unknown fields, but in a call they are slips of the pen."""
    item = Item(fields, str(path), place)
    for name in fields:
        if name not in model.model_fields:
            raise item.bad(f"there is no such field; use {', '.join(model.model_fields)}", name)
    return parse(model, item)
