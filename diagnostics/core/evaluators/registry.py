"""The strategies that a run can use."""

from annotations.core.errors import Refused
from diagnostics.core.evaluators import replay, tracer
from diagnostics.core.evaluators.judgement import TRACER
from diagnostics.core.evaluators.panels import DISCUSSION, SINGLE, VOTING
from diagnostics.core.evaluators.plan import MAX_LIMIT, MAX_ROUNDS, Plan

STRATEGIES = {s.name: s for s in (tracer.STRATEGY, SINGLE, VOTING, DISCUSSION, replay.STRATEGY)}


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
