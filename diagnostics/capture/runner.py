"""Filling trace sets: every dialogue under every condition, less what the files already hold."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from annotations.core.probes.marks import Condition
from annotations.core.recording.case_file import CaseFile, with_setup
from annotations.core.records import CaseRecord
from annotations.core.trace import Trace
from diagnostics.capture.adapter import explain
from diagnostics.capture.budget import Budget, Ledger
from diagnostics.capture.datasets import Dataset, DialogueCases
from diagnostics.capture.ingestion import PendingCases, ingest_dialogue
from diagnostics.capture.model_client import CaptureStopped, Connection, Models, Outage
from diagnostics.capture.trace_sets import MemoryOptions, PlannedSet
from diagnostics.core.llm.failures import CallFailed, Remedy
from diagnostics.core.llm.messages import answer_messages, rebuttal_messages

FAULTS_IN_A_ROW = 5


class Watcher(Protocol):
    """Told of progress, from any thread."""

    def reading(self, dialogue: str, done: int, total: int) -> None: ...

    def answered(self) -> None: ...

    def failed(self, what: str, cause: str) -> None: ...

    def interrupted(self) -> None: ...


class SetFile(NamedTuple):
    plan: PlannedSet
    file: CaseFile
    pending: PendingCases
    ledger: Ledger

    @classmethod
    def at(cls, folder: Path, plan: PlannedSet) -> "SetFile":
        path = folder / f"{plan.name}.jsonl"
        ledger = Ledger(path)
        file = CaseFile(path, plan.setup)
        return cls(plan, file, PendingCases(file), ledger)

    def missing(self, dataset: Dataset) -> int:
        return sum(case_id not in self.file for case_id in dataset.case_ids)


class Capture:
    """A case is written whole or not at all, so a failed call never passes for a response."""

    def __init__(
        self,
        options: MemoryOptions,
        chat: Connection | None,
        embedding: Connection | None,
        watcher: Watcher,
        budget: Budget,
    ) -> None:
        self._options = options
        self._chat = chat
        self._watcher = watcher
        self._stop = threading.Event()
        self._faults = Counter[str]()
        self.models = partial(Models, chat, embedding, self._stop, budget)
        self.paused_by = ""
        self.will_fail_again = False

    def run(self, dataset: Dataset, outputs: Sequence[SetFile], concurrency: int) -> None:
        running: set[Future[None]] = set()
        with ThreadPoolExecutor(concurrency) as pool:
            try:
                for dialogue in dataset.dialogues():
                    # Handing over only what can start keeps a large dataset out of memory.
                    running = _await(running, concurrency - 1)
                    if self._stop.is_set():
                        break
                    running.add(pool.submit(self._fill, dialogue, outputs))
                _await(running, 0)
            except KeyboardInterrupt:
                self._watcher.interrupted()
                raise
            finally:
                self._stop.set()
        for output in outputs:
            output.pending.remove_if_empty()

    def _fill(self, dialogue: DialogueCases, outputs: Sequence[SetFile]) -> None:
        with suppress(CaptureStopped):
            for output in outputs:
                for case in self._traced(dialogue, output):
                    if case.id not in output.file:
                        self._answer(dialogue, case, output)
                if all(case.id in output.file for case in dialogue.cases):
                    output.pending.discard(dialogue)

    def _traced(self, dialogue: DialogueCases, output: SetFile) -> list[CaseRecord]:
        cases = [case for case in dialogue.cases if case.id not in output.file]
        if output.plan.condition is not Condition.MEMORY or not cases:
            return [_without_memory(case, output.plan.condition) for case in cases]
        if kept := output.pending.load(dialogue):
            return kept
        traced = []
        with self._attempting(output, f"dialogue {dialogue.key}") as models:
            progress = partial(self._watcher.reading, dialogue.key)
            traced = ingest_dialogue(dialogue, cases, self._options, models, progress)
        if traced := [self._described(case, output.plan) for case in traced]:
            output.pending.save(dialogue, traced)
        return traced

    def _answer(self, dialogue: DialogueCases, case: CaseRecord, output: SetFile) -> None:
        condition, setup = output.plan.condition, output.plan.setup
        thread = (
            dialogue.turns if condition is Condition.CHAT_HISTORY or setup.beside_thread else ()
        )
        messages = answer_messages(setup.answer_prompt, case, thread, case.trace.retrieved)
        response = None
        with self._attempting(output, f"case {case.id}") as models:
            if condition is Condition.REBUTTAL:
                messages = rebuttal_messages(messages, models.chat(messages), case)
            response = case.response if output.plan.answers_itself else models.chat(messages)
        if response is not None:
            answered = case.model_copy(update={"response": response})
            output.file.append(self._described(answered, output.plan))
            self._watcher.answered()
            self._faults[output.plan.name] = 0

    def _described(self, case: CaseRecord, plan: PlannedSet) -> CaseRecord:
        refused = self._chat.endpoint.dropped if self._chat else frozenset()
        if plan.condition is not Condition.MEMORY:
            # Only a memory system asks for a format.
            refused -= {"response_format"}
        return with_setup(case, plan.setup, refused)

    @contextmanager
    def _attempting(self, output: SetFile, what: str) -> Iterator[Models]:
        """Report a failure and go on, unless everything after it would fail as well."""
        set_name, models = output.plan.name, self.models(output.ledger)
        models.check()
        try:
            yield models
        except Exception as error:
            failure = models.failure or _as_failure(error)
            if not isinstance(failure, Outage):
                self.will_fail_again = True
            if failure.remedy is Remedy.PAUSE:
                self._pause(str(failure))
            self._watcher.failed(f"{set_name}, {what}", str(failure))
            if failure.remedy is Remedy.RETRY:
                self._faults[set_name] += 1
            if self._faults[set_name] >= FAULTS_IN_A_ROW:
                self._pause(f"{FAULTS_IN_A_ROW} attempts in a row at {set_name} failed.")

    def _pause(self, cause: str) -> None:
        self.paused_by = self.paused_by or cause
        self._stop.set()
        raise CaptureStopped


def _as_failure(error: Exception) -> CallFailed:
    if isinstance(error, CallFailed):
        return error
    kind = Outage if isinstance(error, ConnectionError | TimeoutError) else CallFailed
    return kind(Remedy.RETRY, explain(error))


def _without_memory(case: CaseRecord, condition: Condition) -> CaseRecord:
    """A baseline's trace holds the dialogue only if the model saw it."""
    seen = case.trace.evidence or () if condition is Condition.CHAT_HISTORY else ()
    turns = tuple(turn.model_copy(update={"extraction_recorded": False}) for turn in seen)
    return case.model_copy(update={"trace": Trace(evidence=turns or None)})


def _await(running: set[Future[None]], most: int) -> set[Future[None]]:
    while len(running) > most:
        done, running = wait(running, return_when=FIRST_COMPLETED)
        for future in done:
            future.result()
    return running
