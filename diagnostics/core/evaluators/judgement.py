"""What a strategy makes of a case, or of a harness's own verdict."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from annotations.core.records import CaseRecord, HarnessVerdict
from annotations.core.taxonomy import Outcome
from diagnostics.core.diagnosis import Diagnosis, ReplayStep, Standing

TRACER = "tracer"
"""The name under which the fact tracer sits on a panel."""

HARNESS = "harness"


@dataclass(frozen=True)
class Ballot:
    judge: str
    diagnosis: Diagnosis

    @property
    def failed(self) -> bool:
        return self.diagnosis.standing is Standing.UNSCORED


@dataclass(frozen=True)
class Judgement:
    diagnosis: Diagnosis
    ballots: tuple[Ballot, ...] = ()
    split: bool = False
    """The judges did not all agree."""
    tie: bool = False
    """The order of the judges decided."""
    trimmed: bool = False
    """A judge saw only part of the trace."""
    steps: tuple[ReplayStep, ...] = ()
    failed_calls: tuple[str, ...] = ()
    """The judge of each call that failed for good."""
    score: float | None = None
    """From 0 to 1, where a harness's judge grades."""

    @property
    def failures(self) -> Counter[str]:
        """The opinions that are missing, by judge."""
        absent = (each.judge for each in self.ballots if each.failed and each.judge != TRACER)
        return Counter(self.failed_calls) | Counter(absent)


def unscored(cause: str) -> Diagnosis:
    return Diagnosis(standing=Standing.UNSCORED, reasoning=cause)


def with_given_answer(
    case: CaseRecord,
    given: Diagnosis | None,
    source: str,
    judge: Callable[[bool | None], Judgement],
) -> Judgement:
    """`given` is the verdict of `source`. `judge` is told whether the response is right."""
    if case.trap_answer:
        # Several harnesses score repeating the trap as right.
        return judge(None)
    if given is None or given.standing is Standing.UNSCORED:
        return Judgement(unscored(f"{source} does not say whether the response is right."))
    correct = given.outcome is Outcome.CORRECT
    judgement = judge(correct)
    if judgement.diagnosis.standing is Standing.UNSCORED:
        return judgement
    said = f"{source} calls the response {'right' if correct else 'wrong'}."
    reasoning = f"{said} {judgement.diagnosis.reasoning}".strip()
    return replace(
        judgement, diagnosis=judgement.diagnosis.model_copy(update={"reasoning": reasoning})
    )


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
