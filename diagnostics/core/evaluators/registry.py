"""Applies a run's strategy to one case."""

from collections.abc import Mapping
from functools import partial

from annotations.core.records import CaseRecord
from diagnostics.core.evaluators.discussion import discuss
from diagnostics.core.evaluators.judgement import TRACER, Judgement, Panelist, Strategy
from diagnostics.core.evaluators.plan import Snapshot
from diagnostics.core.evaluators.single import judge_alone
from diagnostics.core.evaluators.tracer import trace_fault
from diagnostics.core.evaluators.voting import vote
from diagnostics.core.llm.chat import Chat


def judge_case(case: CaseRecord, snapshot: Snapshot, chats: Mapping[str, Chat]) -> Judgement:
    plan = snapshot.plan
    places = range(len(plan.panel))

    def panelist(place: int) -> Panelist:
        name = plan.panel[place]
        budget = snapshot.judge(name).model.prompt_budget
        return Panelist(name, chats[name], budget, sample=plan.panel[:place].count(name))

    def alone(place: int) -> Judgement:
        if plan.panel[place] == TRACER:
            return Judgement(trace_fault(case))
        return judge_alone(case, panelist(place), plan.protocol, snapshot.guideline)

    match plan.strategy:
        case Strategy.TRACER:
            return Judgement(trace_fault(case))
        case Strategy.SINGLE:
            return alone(0)
        case Strategy.VOTING:
            voters = [(plan.panel[place], partial(alone, place)) for place in places]
            return vote(voters, stop_early=plan.stop_early)
        case Strategy.DISCUSSION:
            panel = [panelist(place) for place in places]
            return discuss(case, panel, plan.protocol, snapshot.guideline, plan.rounds)
