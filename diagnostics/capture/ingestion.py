"""Running a memory system over one dialogue, and keeping the result until it is answered."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from annotations.core.errors import Refused
from annotations.core.exporting.atomic_write import atomic_write
from annotations.core.importing.dialogues.entries import digest
from annotations.core.recording.case_file import CaseFile, native_line, read_line
from annotations.core.recording.log import MemoryLog
from annotations.core.records import CaseRecord
from diagnostics.capture.adapter import Context, open_system
from diagnostics.capture.datasets import DialogueCases
from diagnostics.capture.model_client import Models
from diagnostics.capture.trace_sets import MemoryOptions


def ingest_dialogue(
    dialogue: DialogueCases,
    cases: Sequence[CaseRecord],
    options: MemoryOptions,
    models: Models,
    progress: Callable[[int, int], None],
) -> list[CaseRecord]:
    """The cases with their whole traces, and with responses if the system gives its own."""
    assert options.system, "planning refuses a memory set without one"
    log = MemoryLog()
    batches = list(options.batches(dialogue.turns))
    with closing(open_system(options.system, Context(log, models, options.top_k))) as system:
        for done, turns in enumerate(batches):
            progress(done, len(batches))
            with log.ingesting(*turns):
                system.ingest(turns)
            models.check()
        traced = []
        for case in cases:
            # A search that forgets to return would otherwise pass for one that was not recorded.
            trace = log.trace(case.trace.evidence, list(system.search(case.question)))
            models.check()
            store = {"dialogue_id": dialogue.key, "whole_store": log.new_in_store()}
            response = system.answer(case.question) if hasattr(system, "answer") else ""
            models.check()
            if not isinstance(response, str):
                raise Refused(f"`answer` returns a string, not a {type(response).__name__}.")
            traced.append(case.model_copy(update={"trace": trace, "response": response, **store}))
    return traced


class PendingCases:
    """Traced cases that wait on disk for their responses.

    Reading a dialogue is the costly part, and comes out differently each time. With this, a
    capture that resumes answers all of a dialogue's questions from one and the same memory.
    """

    def __init__(self, file: CaseFile) -> None:
        self._setup = file.setup
        self._folder = file.path.with_name(f".{file.path.stem}.unanswered")
        for path in self._folder.glob("*.jsonl"):
            self._read(path)

    def load(self, dialogue: DialogueCases) -> list[CaseRecord] | None:
        path = self._path(dialogue)
        return self._read(path) if path.exists() else None

    def save(self, dialogue: DialogueCases, cases: Sequence[CaseRecord]) -> None:
        self._folder.mkdir(exist_ok=True)
        with atomic_write(self._path(dialogue), private=False) as draft, draft.open("wb") as file:
            file.writelines(map(native_line, cases))

    def discard(self, dialogue: DialogueCases) -> None:
        self._path(dialogue).unlink(missing_ok=True)

    def remove_if_empty(self) -> None:
        """Remove the folder, if nothing waits in it."""
        with suppress(OSError):
            self._folder.rmdir()

    def _read(self, path: Path) -> list[CaseRecord]:
        with path.open("rb") as file:
            return [read_line(line, self._setup, path, n) for n, line in enumerate(file, 1)]

    def _path(self, dialogue: DialogueCases) -> Path:
        return self._folder / f"{digest(dialogue.key)}.jsonl"
