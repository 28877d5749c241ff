"""The strategies that a run can use, and the judging of one case with them."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from annotations.core.errors import Refused
from annotations.core.importing.dialogues.evidence import Candidate, with_evidence
from annotations.core.records import CaseRecord, Setup
from diagnostics.core.diagnosis import TRACER, Diagnosis, FactSurvival, Judgement, unscored
from diagnostics.core.evaluators import tracer
from diagnostics.core.evaluators.panels import Panel, discuss, judge_alone, trace_alone, vote
from diagnostics.core.evaluators.plan import ExpectedCall, Plan, Snapshot, panel_calls
from diagnostics.core.evaluators.replay import REPLAY, replay, replay_calls
from diagnostics.core.llm.chat import Chat

logger = logging.getLogger(__name__)

MAX_PANEL = 9
MAX_ROUNDS = 10
MAX_LIMIT = 10**9


@dataclass(frozen=True)
class Strategy:
    """One way to diagnose a case."""

    summary: str
    judge: Callable[[CaseRecord, Panel], Judgement]
    judges: tuple[int, int] = (0, 0)
    """The fewest and the most that it takes."""
    options: tuple[str, ...] = ()
    """The fields of `Plan` that it reads, beside the panel and the choice of cases."""
    expected_calls: Callable[[CaseRecord, Snapshot], Iterable[ExpectedCall]] = panel_calls
    uses_tracer: bool = False
    admits_tracer: bool = False
    """Whether the tracer may take a judge's place."""
    samples_greedily: bool = False
    """Whether its judges are asked at temperature 0, whatever their settings."""


STRATEGIES = {
    TRACER: Strategy(
        "follows the fact by rules, with no model and no cost", trace_alone, uses_tracer=True
    ),
    "single": Strategy("one judge", judge_alone, judges=(1, 1), options=("protocol",)),
    "voting": Strategy(
        "each judge alone, and the plurality wins",
        vote,
        judges=(2, MAX_PANEL),
        options=("protocol", "stop_early"),
        admits_tracer=True,
    ),
    "discussion": Strategy(
        "judges read each other and revise",
        discuss,
        judges=(2, MAX_PANEL),
        options=("protocol", "rounds"),
        expected_calls=lambda case, snapshot: panel_calls(case, snapshot, snapshot.plan.rounds),
    ),
    REPLAY: Strategy(
        "repairs each stage in turn, and has the judge answer again",
        replay,
        judges=(1, 1),
        options=("checker",),
        expected_calls=replay_calls,
        uses_tracer=True,
        samples_greedily=True,
    ),
}


class RunCase(NamedTuple):
    pk: int
    line: str
    """Its stored record, which is parsed by the process that judges it."""
    candidates: Sequence[Candidate]
    setup: Setup
    source: int
    """The import that its trace came with, or 0."""
    given: Diagnosis | None
    """The verdict of the run that the plan takes its answers from."""


class Judged(NamedTuple):
    pk: int
    source: int
    judgement: Judgement
    fate: FactSurvival


def judge_case(
    snapshot: Snapshot,
    chats: Mapping[str, Chat],
    case: RunCase,
    fatal: tuple[type[Exception], ...] = (),
) -> Judged:
    """Survival is read right after the verdict, from the same paths, so that reports need not."""

    def judge(correct: bool | None) -> Judgement:
        return STRATEGIES[plan.strategy].judge(record, Panel(snapshot, chats, correct))

    record = with_evidence(CaseRecord.model_validate_json(case.line), case.candidates)
    record, plan = record.model_copy(update={"setup": case.setup}), snapshot.plan
    try:
        if plan.answers_from:
            judgement = Judgement.with_given_answer(
                record, case.given, f"The run {plan.answers_from}", judge
            )
        else:
            judgement = judge(None)
    except fatal:
        raise
    except Exception as error:
        # One odd case must not hold up the thousands behind it.
        logger.exception("The evaluator failed on case %r.", record.id)
        cause = f"An unexpected {type(error).__name__}; the worker's log has the details."
        judgement = Judgement(unscored(cause))
    return Judged(case.pk, case.source, judgement, tracer.survival_in(record))


def check_plan(plan: Plan) -> None:
    strategy = STRATEGIES[plan.strategy]
    fewest, most = strategy.judges
    if not fewest <= len(plan.panel) <= most:
        wanted = {0: "no judge", 1: "one judge"}.get(most, f"{fewest} to {most} judges")
        raise Refused(f"The {plan.strategy} strategy takes {wanted}, not {len(plan.panel)}.")
    if plan.panel.count(TRACER) > strategy.admits_tracer:
        raise Refused("The tracer can join only a vote, and only once.")
    if plan.stop_early and "stop_early" not in strategy.options:
        raise Refused("Only a vote can stop early.")
    if plan.checker and "checker" not in strategy.options:
        raise Refused("Only a replay takes a checker.")
    if not 1 <= plan.rounds <= MAX_ROUNDS:
        raise Refused(f"A discussion has 1 to {MAX_ROUNDS} rounds, not {plan.rounds}.")
    if plan.limit is not None and not 1 <= plan.limit <= MAX_LIMIT:
        raise Refused(f"The limit must be from 1 to {MAX_LIMIT:,} cases, not {plan.limit}.")
