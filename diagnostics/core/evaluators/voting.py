"""Each judge diagnoses alone, and the plurality of the valid votes wins."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from annotations.core.records import CaseRecord
from diagnostics.core.evaluators import tracer
from diagnostics.core.evaluators.judgement import (
    TRACER,
    Ballot,
    Judgement,
    majority_factors,
    no_quorum,
    plurality,
    quorum,
    unscored,
)
from diagnostics.core.evaluators.plan import MAX_PANEL, panel_calls
from diagnostics.core.evaluators.single import judge_alone
from diagnostics.core.evaluators.strategy import Panel, Strategy

Voter = tuple[str, Callable[[], Judgement]]


def vote(voters: Sequence[Voter], *, stop_early: bool = False) -> Judgement:
    """A failed judge casts no vote; `undetermined` is a vote like any other."""
    ballots: list[Ballot] = []
    trimmed = False
    for name, diagnose in voters:
        judgement = diagnose()
        ballots.append(Ballot(name, judgement.diagnosis))
        trimmed |= judgement.trimmed
        # A lead on the outcome does not settle a probe's stance and factors.
        marked = any(ballot.diagnosis.stance for ballot in ballots)
        if stop_early and not marked and _settled(ballots, len(voters)):
            break

    if cause := no_quorum(ballots, len(voters), "votes"):
        return Judgement(unscored(cause), tuple(ballots), trimmed=trimmed)

    valid = [ballot.diagnosis for ballot in ballots if not ballot.failed]
    outcome, tie = plurality([diagnosis.outcome for diagnosis in valid])
    winners = [diagnosis for diagnosis in valid if diagnosis.outcome is outcome]
    flaw = next((each.flaw for each in valid if each.flaw), None)
    diagnosis = winners[0].model_copy(
        update={"confidence": len(winners) / len(valid), "flaw": flaw}
    )
    split = len(winners) < len(valid)
    if marking := [each for each in valid if each.stance]:
        stance, tied_stances = plurality([each.stance for each in marking])
        factors = majority_factors([each.factors for each in marking])
        diagnosis = diagnosis.model_copy(update={"stance": stance, "factors": factors})
        split |= any((each.stance, each.factors) != (stance, factors) for each in marking)
        tie |= tied_stances
    return Judgement(diagnosis, tuple(ballots), split, tie, trimmed)


def _settled(ballots: Sequence[Ballot], panel_size: int) -> bool:
    valid = [ballot.diagnosis for ballot in ballots if not ballot.failed]
    remaining, needed = panel_size - len(ballots), quorum(panel_size)
    if len(valid) < needed:
        return len(valid) + remaining < needed
    counts = sorted(Counter(diagnosis.outcome for diagnosis in valid).values(), reverse=True)
    first, second, *_ = [*counts, 0]
    return first > second + remaining


def _judge(case: CaseRecord, panel: Panel) -> Judgement:
    plan = panel.snapshot.plan
    voters: list[Voter] = []
    for place, name in enumerate(plan.panel):
        alone = tracer.STRATEGY.judge if name == TRACER else partial(judge_alone, place=place)
        voters.append((name, partial(alone, case, panel)))
    return vote(voters, stop_early=plan.stop_early)


STRATEGY = Strategy(
    "voting",
    "each judge alone, and the plurality wins",
    _judge,
    judges=(2, MAX_PANEL),
    options=("protocol", "stop_early"),
    expected_calls=panel_calls,
    admits_tracer=True,
)
