"""Applies a run's strategy to one case."""

from collections.abc import Mapping
from functools import partial

from annotations.core.records import CaseRecord
from diagnostics.core.chat import Chat
from diagnostics.core.discussion import discuss
from diagnostics.core.judgement import TRACER, Judgement, Panelist, Strategy
from diagnostics.core.plan import Snapshot
from diagnostics.core.single import judge_alone
from diagnostics.core.tracer import trace_fault
from diagnostics.core.voting import vote


def judge_case(case: CaseRecord, snapshot: Snapshot, chats: Mapping[str, Chat]) -> Judgement:
    plan = snapshot.plan
    seats = range(len(plan.panel))

    def panelist(seat: int) -> Panelist:
        name = plan.panel[seat]
        budget = snapshot.judge(name).model.prompt_budget
        return Panelist(name, chats[name], budget, sample=plan.panel[:seat].count(name))

    def alone(seat: int) -> Judgement:
        if plan.panel[seat] == TRACER:
            return Judgement(trace_fault(case))
        return judge_alone(case, panelist(seat), plan.protocol, snapshot.guideline)

    match plan.strategy:
        case Strategy.TRACER:
            return Judgement(trace_fault(case))
        case Strategy.SINGLE:
            return alone(0)
        case Strategy.VOTING:
            voters = [(plan.panel[seat], partial(alone, seat)) for seat in seats]
            return vote(voters, stop_early=plan.stop_early)
        case Strategy.DISCUSSION:
            panel = [panelist(seat) for seat in seats]
            return discuss(case, panel, plan.protocol, snapshot.guideline, plan.rounds)
