"""A model says which responses are right, so that the tracer only places the faults."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from math import inf
from multiprocessing.pool import ThreadPool
from sys import maxsize

from rich.console import Console
from rich.progress import track

from annotations.core.errors import Refused
from annotations.core.labelling.guideline import default_guideline
from annotations.core.records import CaseRecord, Expected
from annotations.core.taxonomy import Outcome
from diagnostics.analysis.cases import Reader, TracedCase, TracedSet
from diagnostics.client import ModelClient
from diagnostics.core.diagnosis import Diagnosis, Standing, unscored
from diagnostics.core.evaluators.plan import ExpectedCall, JudgeSettings, estimate
from diagnostics.core.evaluators.protocols import as_diagnosis
from diagnostics.core.evaluators.questions import answer_question
from diagnostics.core.evaluators.trace_text import case_block
from diagnostics.core.evaluators.tracer import trace_fault
from diagnostics.core.llm.chat import JudgeFailed, Request, T
from diagnostics.core.llm.failures import CallFailed, Remedy, Stopped, StopSignal
from diagnostics.core.llm.prices import Budget, CapReached, Prices, money
from diagnostics.core.llm.providers import TIMEOUT_SECONDS, Model, Provider, check_address
from diagnostics.core.report.layout import counted

FAILURES_IN_A_ROW = 25
ESTIMATE_SAMPLE = 50


def check_with_model(reader: Reader, *sets: TracedSet) -> None:
    """The verdicts of the reader's model, if it has one, take the place of any others."""
    if not reader.model:
        return
    distinct = {key: case for each in sets for case in each.cases if (key := _key(case.record))}
    said = _Checker(reader).check_all(list(distinct.values()))
    verdicts, gap = dict(zip(distinct, said, strict=True)), ""
    if causes := [each.reasoning for each in said if each.standing is Standing.UNSCORED]:
        gap = f"{counted(len(causes), 'response')} could not be checked. {causes[-1]}"
    for each in sets:
        each.model, each.gap = reader.model, gap
        for case in each.cases:
            case.harness = None
            if case.answered:
                case.diagnosis = _placed(verdicts, case.record)


class _Checker:
    def __init__(self, reader: Reader) -> None:
        self._judge, self._stop = _settings(reader), StopSignal()
        self._budget = Budget(reader.cap, has_prices=bool(reader.prices))
        self._client = ModelClient(self._judge, self._stop)
        self._has_answered, self._failures = False, 0

    def check_all(self, cases: Sequence[TracedCase]) -> list[Diagnosis]:
        judge, sample = self._judge, cases[:: len(cases) // ESTIMATE_SAMPLE + 1]
        asked = (answer_question(each.record, default_guideline(), maxsize) for each in sample)
        calls = (ExpectedCall(judge, each.request().tokens, 1) for each in asked)
        likely = estimate(calls, len(sample), len(cases), "" if judge.prices else judge.name).likely
        console = Console(stderr=True)
        console.out(f"Roughly {likely}.", highlight=False)
        # Its threads are daemons, so Ctrl+C does not wait for the calls that are under way.
        pool = ThreadPool(judge.model.provider.preset.concurrency)
        try:
            with closing(self._client), pool:
                checks = pool.imap(self._check, cases)
                return list(track(checks, "Checking", len(cases), console=console))
        finally:
            self._stop.set()
            if judge.prices:
                console.out(f"Spent {money(self._budget.spent)} in all.", highlight=False)

    def ask(self, request: Request, read: Callable[[str], T]) -> T:
        return self._client.send(request, lambda reply: read(reply.text), self._budget.booking)

    def _check(self, case: TracedCase) -> Diagnosis:
        try:
            budget = self._judge.model.prompt_budget
            opinion = answer_question(case.record, default_guideline(), budget).put_to(self)
        except Stopped:
            return unscored(self._stop.pause_cause)
        except JudgeFailed as failure:
            self._failures += 1
            is_lasting = isinstance(failure, CallFailed) and failure.remedy is Remedy.PAUSE
            if is_lasting or self._failures >= FAILURES_IN_A_ROW:
                self._stop.pause(str(failure))
            # Answers that were paid for are worth a report. A bad key leaves none.
            if is_lasting and not (self._has_answered or isinstance(failure, CapReached)):
                raise Refused(str(failure)) from None
            return unscored(str(failure))
        self._has_answered, self._failures = True, 0
        return as_diagnosis(opinion)


def _settings(reader: Reader) -> JudgeSettings:
    prices = reader.prices
    if reader.provider not in list(Provider):
        raise Refused(f"The provider must be one of {', '.join(Provider)}.")
    if prices and not (len(prices) == 2 and all(0 <= each < inf for each in prices)):
        raise Refused("Give the prompt's and the completion's price, each 0 or more.")
    preset = (provider := Provider(reader.provider)).preset
    address, key_env = preset.server(reader.base_url, reader.key_env)
    check_address(address)
    limits = {"context_tokens": preset.context_tokens, "reply_tokens": preset.reply_tokens}
    return JudgeSettings(
        name=reader.model,
        model=Model(provider=provider, name=reader.model, base_url=address, **limits),
        key_env=key_env,
        timeout_seconds=TIMEOUT_SECONDS,
        prices=Prices(prompt=prices[0], completion=prices[1]) if prices else None,
    )


def _key(record: CaseRecord) -> str:
    """The same for the same response to one question, and blank where nothing can be checked."""
    has_standard = record.standard.strip() or record.expected is Expected.ABSTENTION
    if not (record.answered and has_standard):
        return ""
    spaced = record.model_copy(update={"response": " ".join(record.response.split())})
    return record.expected + case_block(spaced)


def _placed(verdicts: Mapping[str, Diagnosis], record: CaseRecord) -> Diagnosis:
    verdict = verdicts.get(_key(record)) or unscored("The case has no reference answer.")
    if verdict.standing is Standing.UNSCORED:
        return verdict
    found = trace_fault(record, verdict.outcome is Outcome.CORRECT)
    reasoning = f"The model says: {verdict.reasoning} {found.reasoning}".strip()
    return found.model_copy(update={"reasoning": reasoning})
