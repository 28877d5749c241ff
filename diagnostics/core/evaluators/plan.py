"""What a run was asked to do, all that its verdicts depend on, and what it is likely to take."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from annotations.core.labelling.guideline import GuidelineText
from annotations.core.records import CaseRecord
from annotations.core.trace import Value
from diagnostics.core.diagnosis import TRACER
from diagnostics.core.evaluators.protocols import Protocol
from diagnostics.core.evaluators.questions import QuestionBuilder
from diagnostics.core.llm.chat import JudgeFailed, Usage
from diagnostics.core.llm.prices import Amount, Prices
from diagnostics.core.llm.providers import Model

DEFAULT_ROUNDS = 3
_USUAL_REPLY_TOKENS = 150
_USUAL_SHARE_OF_BOUND = 3 / 4
"""A request reckons its tokens at three bytes each, and English takes about four."""
_SHARE_DISPUTED = 0.25


class Plan(Value):
    strategy: str
    panel: tuple[str, ...] = ()
    """The judges' names. The first breaks ties, and a name that repeats votes again."""
    protocol: Protocol = Protocol.STAGED
    rounds: int = DEFAULT_ROUNDS
    stop_early: bool = False
    limit: int | None = None
    """Take only this many cases, from the front of the study's shuffle."""
    answers_from: str | None = None
    """The run that says which responses are right, so that this one only places the faults."""
    checker: str | None = None
    """The judge that checks a replay's answers, in place of the tracer."""

    @property
    def judge_names(self) -> list[str]:
        return [
            name for name in dict.fromkeys((*self.panel, self.checker)) if name and name != TRACER
        ]


class JudgeSettings(Value):
    name: str
    model: Model
    key_env: str
    timeout_seconds: float
    prices: Prices | None


class Snapshot(Value):
    plan: Plan
    judges: tuple[JudgeSettings, ...]
    guideline_version: int
    guideline: GuidelineText
    prompt_version: str
    """Empty where no model is asked."""
    tracer_version: str
    """Empty where the tracer takes no part."""
    sources: tuple[int, ...]
    """The imports that had been published. Cases that arrive later are not part of the run."""
    cases: tuple[int, ...] | None = None
    """The chosen ones, where a limit does not simply cut the shuffle."""

    @property
    def unpriced(self) -> str:
        """The names of the judges that have no prices."""
        return ", ".join(judge.name for judge in self.judges if not judge.prices)

    def judge(self, name: str) -> JudgeSettings:
        return next(judge for judge in self.judges if judge.name == name)


@dataclass(frozen=True)
class RunEstimate:
    cases: int
    likely: Amount
    most: Amount
    """If every case took every stage and round, and every reply reached the judge's limit."""


class ExpectedCall(NamedTuple):
    judge: JudgeSettings
    tokens: int
    likely: float
    """How many times it is likely to be sent."""
    most: int = 1


def estimate(calls: Iterable[ExpectedCall], sampled: int, cases: int, unpriced: str) -> RunEstimate:
    """From the calls that so many of the cases would take."""
    scale = cases / max(1, sampled)
    likely, most = [], []
    for judge, tokens, usually, at_most in calls:
        longest = judge.model.reply_tokens
        usual = Usage(round(tokens * _USUAL_SHARE_OF_BOUND), min(_USUAL_REPLY_TOKENS, longest))
        likely.append((scale * usually, usual, judge.prices))
        most.append((scale * at_most, Usage(tokens, longest), judge.prices))
    return RunEstimate(cases, Amount.of(likely, unpriced), Amount.of(most, unpriced))


def panel_calls(case: CaseRecord, snapshot: Snapshot, rounds: int = 1) -> Iterator[ExpectedCall]:
    """Those of judges who follow the plan's protocol."""
    plan, likely_rounds = snapshot.plan, 1 + (rounds - 1) * _SHARE_DISPUTED
    correct = False if plan.answers_from else None
    for judge in (snapshot.judge(name) for name in plan.panel if name != TRACER):
        builder = QuestionBuilder(case, snapshot.guideline, judge.model.prompt_budget, correct)
        with suppress(JudgeFailed):
            for chance, question in plan.protocol.questions(builder):
                yield ExpectedCall(judge, question.request().tokens, chance * likely_rounds, rounds)
