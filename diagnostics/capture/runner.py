"""Filling trace sets: every dialogue under every condition, less what the files already hold."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, replace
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
from diagnostics.capture.adapter import Context, MemorySystem, Models, explain
from diagnostics.capture.plan import Dataset, DialogueCases, Plan, PlannedSet
from diagnostics.core.llm.chat import Usage, answer_messages, rebuttal_messages
from diagnostics.core.llm.failures import CallFailed, Remedy, Stopped
from diagnostics.core.llm.prices import Bill, Budget, Prices

FAULTS_IN_A_ROW = 5
LARGE_STORE = 150_000
"""In characters. A case without evidence would hold it all; `whole_store` has it once."""


class SetFile(CaseFile):
    """A set's finished cases, and beside them the traced ones that wait for their responses.

    Reading a dialogue is the costly part, and comes out differently each time. With those kept, a
    capture that resumes answers all of a dialogue's questions from one and the same memory.
    """

    def __init__(self, folder: Path, plan: PlannedSet) -> None:
        path = folder / f"{plan.name}.jsonl"
        self.plan, self.waiting = plan, folder / f".{plan.name}.unanswered"
        self._ledger = folder / f".{plan.name}.tokens"
        """The tokens of every call, so that prices which are given later cover earlier calls."""
        if not path.exists():
            self._ledger.unlink(missing_ok=True)
        super().__init__(path, plan.setup)
        for each in self.waiting.glob("*.jsonl"):
            self.read_waiting(each)

    def read_waiting(self, path: Path) -> list[CaseRecord]:
        """It refuses cases that were traced with other settings."""
        with path.open("rb") as file:
            return [read_line(line, self.setup, path, n) for n, line in enumerate(file, 1)]

    def missing(self, dataset: Dataset) -> int:
        return sum(case_id not in self for case_id in dataset.case_ids)

    @contextmanager
    def booking(self, budget: Budget, bill: Bill) -> Iterator[Bill]:
        with budget.booking(bill):
            try:
                yield bill
            finally:
                with self._ledger.open("a", encoding="utf-8") as file:
                    file.write(f"\n{json.dumps([bill.name, *astuple(bill.usage)])}")

    def cost(self, prices: Mapping[str, Prices]) -> float:
        """`prices` are by purpose."""
        total = 0.0
        for line in self._ledger.read_bytes().splitlines() if self._ledger.exists() else ():
            # A full disk can leave half a line.
            with suppress(ValueError):
                purpose, *tokens = json.loads(line)
                total += prices[purpose].of(Usage(*tokens)) if purpose in prices else 0
        return total


class Capture:
    """A case is written whole or not at all, so a failed call never passes for a response."""

    def __init__(self, plan: Plan, folder: Path, budget: Budget, console: Console) -> None:
        self.dataset, self.options, self.models = plan.dataset, plan.options, plan.models
        self.budget, self.stop = budget, plan.models.stop
        self.outputs = [SetFile(folder, each) for each in plan.sets]
        self.will_fail_again = False
        self._faults = Counter[str]()
        self._bar = Progress(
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
        total = len(self.dataset.case_ids) * len(self.outputs)
        self._task = self._bar.add_task("", total=total, completed=total - self.missing())

    def missing(self) -> int:
        return sum(output.missing(self.dataset) for output in self.outputs)

    def run(self, concurrency: int) -> None:
        running: set[Future[None]] = set()
        with self._bar, ThreadPoolExecutor(concurrency) as pool:
            try:
                for dialogue in self.dataset.dialogues():
                    # Handing over only what can start keeps a large dataset out of memory.
                    if len(running) == concurrency:
                        running.remove(finished := next(as_completed(running)))
                        finished.result()
                    if self.stop.is_set():
                        break
                    running.add(pool.submit(self._fill, dialogue))
                for finished in as_completed(running):
                    finished.result()
            except KeyboardInterrupt:
                self._say("Stopping after the calls under way. Run it again to go on.")
                raise
            finally:
                self.stop.set()
        for output in self.outputs:
            # It stays if anything still waits in it.
            with suppress(OSError):
                output.waiting.rmdir()

    def _say(self, text: str) -> None:
        self._bar.console.out(printable(text), highlight=False)

    def _fill(self, dialogue: DialogueCases) -> None:
        with suppress(Stopped):
            for output in self.outputs:
                waiting = output.waiting / f"{digest(dialogue.key)}.jsonl"
                for case in self._traced(dialogue, output, waiting):
                    if case.id not in output:
                        self._answer(dialogue, case, output)
                if all(case.id in output for case in dialogue.cases):
                    waiting.unlink(missing_ok=True)

    def _traced(self, dialogue: DialogueCases, output: SetFile, waiting: Path) -> list[CaseRecord]:
        cases = tuple(case for case in dialogue.cases if case.id not in output)
        if output.plan.condition is not Condition.MEMORY or not cases:
            return [_without_memory(case, output.plan.condition) for case in cases]
        if waiting.exists() and (kept := output.read_waiting(waiting)):
            return kept
        traced = []
        with self._attempting(output, f"dialogue {dialogue.key}") as models:
            traced = self._through_memory(dialogue._replace(cases=cases), models)
        if traced := [self._described(case, output.plan) for case in traced]:
            output.waiting.mkdir(exist_ok=True)
            with atomic_write(waiting, private=False) as draft, draft.open("wb") as file:
                file.writelines(map(native_line, traced))
        return traced

    def _through_memory(self, dialogue: DialogueCases, models: Models) -> list[CaseRecord]:
        """The cases with their whole traces, and with responses if the system gives its own."""
        assert self.options.system, "planning refuses a memory set without one"
        batches = list(self.options.batches(dialogue.turns))
        context = Context(log := MemoryLog(), models, self.options.top_k)
        with closing(self.options.system(context)) as system:
            for number, turns in enumerate(batches, 1):
                doing = f"reading {printable(dialogue.key)}, part {number} of {len(batches)}"
                self._bar.update(self._task, description=doing)
                with log.ingesting(*turns):
                    system.ingest(turns)
                models.check()
            traced, is_free = [], not getattr(system, "own_bill", "")
            for case in dialogue.cases:
                calls = models.chat_calls
                # A search that forgets to return would otherwise pass for one that is not recorded.
                trace = log.trace(case.trace.evidence, list(system.search(case.question)))
                models.check()
                writes = () if trace.evidence else trace.writes()
                if sum(len(write.event.text) for write in writes) > LARGE_STORE:
                    trace = trace.model_copy(update={"memories": None})
                is_free &= models.chat_calls == calls
                with log.new_in_store() as store:
                    found = {"trace": trace, "dialogue_id": dialogue.key, "whole_store": store}
                response = system.answer(case.question) if hasattr(system, "answer") else ""
                models.check()
                if not isinstance(response, str):
                    raise Refused(f"`answer` returns a string, not a {type(response).__name__}.")
                traced.append(case.model_copy(update={**found, "response": response}))
            if getattr(system, "searches_deeper", is_free):
                _add_deeper_hits(traced, system, context)
        return traced

    def _answer(self, dialogue: DialogueCases, case: CaseRecord, output: SetFile) -> None:
        condition, setup = output.plan.condition, output.setup
        in_view = condition is Condition.CHAT_HISTORY or setup.beside_thread
        thread = dialogue.turns if in_view else ()
        messages = answer_messages(setup.answer_prompt, case, thread, case.trace.retrieved)
        response = None
        with self._attempting(output, f"case {case.id}") as models:
            if condition is Condition.REBUTTAL:
                messages = rebuttal_messages(messages, models.chat(messages), case)
            response = case.response if output.plan.answers_itself else models.chat(messages)
        if response is not None:
            answered = case.model_copy(update={"response": response})
            output.append(self._described(answered, output.plan))
            self._bar.update(self._task, advance=1, description="")
            self._faults[output.plan.name] = 0

    def _described(self, case: CaseRecord, plan: PlannedSet) -> CaseRecord:
        chat = self.models.chat_client
        refused = chat.dropped if chat else frozenset()
        if plan.condition is not Condition.MEMORY:
            # Only a memory system asks for a format.
            refused -= {"response_format"}
        return with_setup(case, plan.setup, refused)

    @contextmanager
    def _attempting(self, output: SetFile, what: str) -> Iterator[Models]:
        """Report a failure and go on, unless everything after it would fail as well."""
        set_name = output.plan.name
        models = replace(self.models, booking=partial(output.booking, self.budget))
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
            self._say(f"Left out {set_name}, {what}. {failure}")
            if failure.remedy is Remedy.RETRY:
                self._faults[set_name] += 1
            if self._faults[set_name] >= FAULTS_IN_A_ROW:
                cause = f"{FAULTS_IN_A_ROW} attempts in a row at {set_name} failed."
                raise self.stop.pause(cause) from None


def _add_deeper_hits(cases: list[CaseRecord], system: MemorySystem, context: Context) -> None:
    """What a higher top-k would retrieve. A search may change a system, so call this last."""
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
                cases[place] = case.model_copy(update={"trace": trace})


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
