"""Filling trace sets: every dialogue under every condition, less what the files already hold."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from annotations.core.errors import Refused, printable
from annotations.core.exporting.atomic_write import atomic_write
from annotations.core.importing.dialogues.entries import digest
from annotations.core.probes.marks import Condition
from annotations.core.recording.case_file import CaseFile, native_line, read_line, with_setup
from annotations.core.recording.log import MemoryLog
from annotations.core.records import CaseRecord
from annotations.core.trace import Trace
from diagnostics.capture.adapter import Context, Ledger, MemorySystem, Models, explain, open_system
from diagnostics.capture.plan import Dataset, DialogueCases, MemoryOptions, PlannedSet
from diagnostics.client import ModelClient
from diagnostics.core.llm.chat import answer_messages, rebuttal_messages
from diagnostics.core.llm.failures import CallFailed, Remedy, Stopped, StopSignal
from diagnostics.core.llm.prices import Budget

FAULTS_IN_A_ROW = 5
LARGE_STORE = 150_000
"""In characters. A case without evidence would hold it all; `whole_store` has it once."""


class CaptureBar:
    def __init__(self, console: Console) -> None:
        self._progress = Progress(
            "Cases",
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(elapsed_when_finished=True),
            TextColumn("{task.description}", markup=False),
            console=console,
            refresh_per_second=4,
            # Cases come in bursts, each after a dialogue has been read.
            speed_estimate_period=3600,
        )
        self._task = self._progress.add_task("")

    def showing(self, done: int, total: int) -> Progress:
        self._progress.reset(self._task, total=total, completed=done)
        return self._progress

    def reading(self, dialogue: str, done: int, total: int) -> None:
        doing = f"reading {printable(dialogue)}, part {done + 1} of {total}"
        self._progress.update(self._task, description=doing)

    def answered(self) -> None:
        self._progress.update(self._task, advance=1, description="")

    def say(self, text: str) -> None:
        self._progress.console.out(printable(text), highlight=False)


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
    context = Context(log, models, options.top_k)
    with closing(open_system(options.system, context)) as system:
        for done, turns in enumerate(batches):
            progress(done, len(batches))
            with log.ingesting(*turns):
                system.ingest(turns)
            models.check()
        traced, is_free = [], not getattr(system, "own_bill", "")
        for case in cases:
            calls = models.chat_calls
            # A search that forgets to return would otherwise pass for one that was not recorded.
            trace = log.trace(case.trace.evidence, list(system.search(case.question)))
            models.check()
            if not trace.evidence and sum(len(w.event.text) for w in trace.writes()) > LARGE_STORE:
                trace = trace.model_copy(update={"memories": None})
            is_free &= models.chat_calls == calls
            store = {"dialogue_id": dialogue.key, "whole_store": log.new_in_store()}
            response = system.answer(case.question) if hasattr(system, "answer") else ""
            models.check()
            if not isinstance(response, str):
                raise Refused(f"`answer` returns a string, not a {type(response).__name__}.")
            traced.append(case.model_copy(update={"trace": trace, "response": response, **store}))
        if getattr(system, "searches_deeper", is_free):
            return _with_deeper_hits(traced, system, context)
    return traced


def _with_deeper_hits(
    cases: Sequence[CaseRecord], system: MemorySystem, context: Context
) -> list[CaseRecord]:
    """What a higher top-k would retrieve. A search may change a system, so call this last."""
    done = list(cases)
    context.top_k = max(3 * context.top_k, 30)
    # A dialogue that was read at a cost is not given up for the sake of these.
    with suppress(Exception):
        for place, case in enumerate(cases):
            hits = context.log.ranked(system.search(case.question))
            context.models.check()
            seen = case.trace.retrieved or ()
            cutoff = max((hit.rank or 0 for hit in seen), default=0)
            below = tuple(hit for hit in hits if (hit.rank or 0) > cutoff)
            above = {hit.text for hit in hits if (hit.rank or 0) <= cutoff}
            # With other hits on top, it is not the ranking that the model's hits were cut from.
            if below and above == {hit.text for hit in seen}:
                trace = case.trace.model_copy(update={"below_cutoff": below})
                done[place] = case.model_copy(update={"trace": trace})
    return done


class SetFile:
    """A set's finished cases, and beside them the traced ones that wait for their responses.

    Reading a dialogue is the costly part, and comes out differently each time. With those kept, a
    capture that resumes answers all of a dialogue's questions from one and the same memory.
    """

    def __init__(self, folder: Path, plan: PlannedSet) -> None:
        path = folder / f"{plan.name}.jsonl"
        self.plan, self.ledger = plan, Ledger(path)
        self.file = CaseFile(path, plan.setup)
        self.waiting = folder / f".{plan.name}.unanswered"
        for each in self.waiting.glob("*.jsonl"):
            self.read_waiting(each)

    def waiting_path(self, dialogue: DialogueCases) -> Path:
        return self.waiting / f"{digest(dialogue.key)}.jsonl"

    def read_waiting(self, path: Path) -> list[CaseRecord]:
        """It refuses cases that were traced with other settings."""
        with path.open("rb") as file:
            return [read_line(line, self.plan.setup, path, n) for n, line in enumerate(file, 1)]

    def missing(self, dataset: Dataset) -> int:
        return sum(case_id not in self.file for case_id in dataset.case_ids)


@dataclass
class Capture:
    """A case is written whole or not at all, so a failed call never passes for a response."""

    options: MemoryOptions
    chat: ModelClient | None
    embedding: ModelClient | None
    stop: StopSignal
    budget: Budget
    bar: CaptureBar
    will_fail_again: bool = False
    _faults: Counter[str] = field(default_factory=Counter)

    def run(self, dataset: Dataset, outputs: Sequence[SetFile], concurrency: int) -> None:
        running: set[Future[None]] = set()
        with ThreadPoolExecutor(concurrency) as pool:
            try:
                for dialogue in dataset.dialogues():
                    # Handing over only what can start keeps a large dataset out of memory.
                    running = _await(running, concurrency - 1)
                    if self.stop.is_set():
                        break
                    running.add(pool.submit(self._fill, dialogue, outputs))
                _await(running, 0)
            except KeyboardInterrupt:
                self.bar.say("Stopping after the calls under way. Run it again to go on.")
                raise
            finally:
                self.stop.set()
        for output in outputs:
            # It stays if anything still waits in it.
            with suppress(OSError):
                output.waiting.rmdir()

    def _fill(self, dialogue: DialogueCases, outputs: Sequence[SetFile]) -> None:
        with suppress(Stopped):
            for output in outputs:
                for case in self._traced(dialogue, output):
                    if case.id not in output.file:
                        self._answer(dialogue, case, output)
                if all(case.id in output.file for case in dialogue.cases):
                    output.waiting_path(dialogue).unlink(missing_ok=True)

    def _traced(self, dialogue: DialogueCases, output: SetFile) -> list[CaseRecord]:
        cases = [case for case in dialogue.cases if case.id not in output.file]
        if output.plan.condition is not Condition.MEMORY or not cases:
            return [_without_memory(case, output.plan.condition) for case in cases]
        path = output.waiting_path(dialogue)
        if path.exists() and (kept := output.read_waiting(path)):
            return kept
        traced = []
        with self._attempting(output, f"dialogue {dialogue.key}") as models:
            progress = partial(self.bar.reading, dialogue.key)
            traced = ingest_dialogue(dialogue, cases, self.options, models, progress)
        if traced := [self._described(case, output.plan) for case in traced]:
            output.waiting.mkdir(exist_ok=True)
            with atomic_write(path, private=False) as draft, draft.open("wb") as file:
                file.writelines(map(native_line, traced))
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
            self.bar.answered()
            self._faults[output.plan.name] = 0

    def _described(self, case: CaseRecord, plan: PlannedSet) -> CaseRecord:
        refused = self.chat.endpoint.dropped if self.chat else frozenset()
        if plan.condition is not Condition.MEMORY:
            # Only a memory system asks for a format.
            refused -= {"response_format"}
        return with_setup(case, plan.setup, refused)

    @contextmanager
    def _attempting(self, output: SetFile, what: str) -> Iterator[Models]:
        """Report a failure and go on, unless everything after it would fail as well."""
        set_name, booking = output.plan.name, partial(output.ledger.booking, self.budget)
        models = Models(self.chat, self.embedding, self.stop, booking)
        models.check()
        try:
            yield models
        except Exception as error:
            if not models.failure:
                # A system's own client reports a call that we stopped as an error.
                self.stop.check()
            failure = models.failure or _as_failure(error)
            self.will_fail_again |= failure.will_repeat
            if failure.remedy is Remedy.PAUSE:
                raise self.stop.pause(str(failure)) from None
            self.bar.say(f"Left out {set_name}, {what}. {failure}")
            if failure.remedy is Remedy.RETRY:
                self._faults[set_name] += 1
            if self._faults[set_name] >= FAULTS_IN_A_ROW:
                cause = f"{FAULTS_IN_A_ROW} attempts in a row at {set_name} failed."
                raise self.stop.pause(cause) from None


def _as_failure(error: Exception) -> CallFailed:
    if isinstance(error, CallFailed):
        return error
    outage = isinstance(error, ConnectionError | TimeoutError)
    return CallFailed(Remedy.RETRY, explain(error), will_repeat=not outage)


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
