"""What a run is likely to take, from the prompts of a sample of its cases."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from annotations.core.records import CaseRecord
from diagnostics.core.evaluators.judgement import TRACER
from diagnostics.core.evaluators.plan import JudgeSettings, Snapshot
from diagnostics.core.evaluators.protocols import Protocol, stages_to_ask
from diagnostics.core.evaluators.questions import QuestionBuilder
from diagnostics.core.llm.chat import JudgeFailed, Usage
from diagnostics.core.llm.prices import Amount

_PUBLISHED_STAGES = (781, 379, 43, 94, 243)
"""Where the MemEval study's experts placed 1,540 cases. It tells how far a case usually gets."""
_USUAL_REPLY_TOKENS = 150
_USUAL_SHARE_OF_BOUND = 3 / 4
"""A request reckons its tokens at three bytes each, and English takes about four."""
_SHARE_DISPUTED = 0.25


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
    likely_rounds = 1 + (rounds - 1) * _SHARE_DISPUTED
    for judge in (snapshot.judge(name) for name in snapshot.plan.panel if name != TRACER):
        correct = False if snapshot.plan.answers_from else None
        builder = QuestionBuilder(case, snapshot.guideline, judge.model.prompt_budget, correct)
        for chance, tokens in _prompts(builder, snapshot.plan.protocol):
            yield ExpectedCall(judge, tokens, chance * likely_rounds, rounds)


def _prompts(builder: QuestionBuilder, protocol: Protocol) -> Iterator[tuple[float, int]]:
    """Each prompt's chance of being sent, and its tokens."""
    with suppress(JudgeFailed):
        if builder.case.biased_answer:
            yield 1, builder.about_probe().request().tokens
        if protocol is Protocol.WHOLE_TRACE:
            yield 1, builder.about_whole_trace().request().tokens
            return
        for stage in stages_to_ask(builder):
            chance_to_reach = sum(_PUBLISHED_STAGES[stage:]) / sum(_PUBLISHED_STAGES)
            yield chance_to_reach, builder.about_stage(stage).request().tokens
