"""A harness's own judge as an evaluator. It tells right from wrong, and places no fault."""

from annotations.core.records import HarnessVerdict
from annotations.core.taxonomy import Outcome
from diagnostics.core.diagnosis import Diagnosis, Standing
from diagnostics.core.evaluators.judgement import Ballot, Judgement, unscored

HARNESS = "harness"


def harness_judgement(verdict: HarnessVerdict) -> Judgement:
    ballots = tuple(Ballot(name, _diagnosis(vote, "")) for name, vote in verdict.votes.items())
    split = {True, False} <= set(verdict.votes.values())
    diagnosis = _diagnosis(verdict.correct, verdict.reason)
    return Judgement(diagnosis, ballots, split, score=verdict.score)


def _diagnosis(correct: bool | None, reason: str) -> Diagnosis:
    if correct is None:
        return unscored(reason or "The file has no verdict.")
    if correct:
        return Diagnosis(outcome=Outcome.CORRECT, reasoning=reason or "Its judge accepts it.")
    return Diagnosis(standing=Standing.UNDETERMINED, reasoning=reason or "Its judge rejects it.")
