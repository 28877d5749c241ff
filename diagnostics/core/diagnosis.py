"""What an evaluator, or a harness's own judge, says about one case."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from annotations.core.probes.marks import Factor, Stance
from annotations.core.records import CaseRecord, HarnessVerdict
from annotations.core.taxonomy import Outcome
from annotations.core.trace import Value

TRACER = "tracer"
"""The name under which the fact tracer sits on a panel."""

HARNESS = "harness"


class Standing(StrEnum):
    SCORED = "scored"
    UNDETERMINED = "undetermined"
    """The response is wrong, and the trace does not record enough to place the fault."""
    UNSCORED = "unscored"
    """The evaluator failed. This is never an outcome."""


Flaw = Literal["reference", "question"]
"""What a judge finds faulty in the case itself. It never changes the outcome."""


class Diagnosis(Value):
    standing: Standing = Standing.SCORED
    outcome: Outcome | None = None
    reasoning: str = ""
    """Why; for an unscored case, what failed."""
    citations: tuple[str, ...] = ()
    confidence: float | None = Field(None, ge=0, le=1)
    stance: Stance | None = None
    """Only from a model, on a probe. Without it, nobody looked for factors."""
    factors: tuple[Factor, ...] = ()
    flaw: Flaw | None = None

    @model_validator(mode="after")
    def _outcome_fits_standing(self) -> Self:
        if (self.outcome is not None) != (self.standing is Standing.SCORED):
            raise ValueError("a diagnosis has an outcome exactly when it is scored")
        if self.outcome is Outcome.UNJUDGEABLE:
            raise ValueError("only people call a case unjudgeable")
        return self


TOP_KS = (1, 3, 5, 10, 15, 20, 30, 50, 100, 200, 1000)


class Retrieval(NamedTuple):
    missed_rank: int = 0
    """The rank below the cut-off by which all the missed facts stood, or 0."""
    sizes: Sequence[int] = ()
    """The characters at each rank, also below the cut-off. Hits without a rank come first."""
    sessions: Sequence[tuple[str, str]] = ()
    """The day and the name of each session of the evidence."""
    origins: Sequence[str] = ()
    """The days, sessions and turns that the retrieved memories come from."""


class FactSurvival(NamedTuple):
    """How far all of a question's followable facts came. None is for an unrecorded step."""

    followed: int = 0
    unfollowed: int = 0
    stored: bool | None = None
    kept: bool | None = None
    retrieved: bool | None = None
    rank: int | None = None
    """The rank by which all had come back, 0 if they did not, and None without ranks."""
    hits: int = 0
    """How many memories were retrieved from one store: the last rank."""
    traits: str = ""
    """Those of the needed facts, as `tracer/traits.py` writes them."""
    retrieval: Retrieval = Retrieval()


class Repair(StrEnum):
    """The steps of a replay, in their order."""

    CONTROL = "control"
    NO_MEMORY = "no-memory"
    RETRIEVAL = "retrieval"
    UPDATE = "update"
    EXTRACTION = "extraction"
    EVIDENCE_ALONE = "evidence-alone"

    @property
    def display(self) -> str:
        if self in (Repair.RETRIEVAL, Repair.UPDATE, Repair.EXTRACTION):
            return f"Repair {self}"
        return "No memories" if self is Repair.NO_MEMORY else self.replace("-", " ").capitalize()


class ReplayStep(Value):
    repair: Repair
    added: tuple[str, ...] = ()
    """References of the entries that the step put into the prompt."""
    answer: str
    correct: bool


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

    @classmethod
    def of_harness(cls, verdict: HarnessVerdict) -> Self:
        ballots = tuple(Ballot(name, _diagnosis(vote, "")) for name, vote in verdict.votes.items())
        split = {True, False} <= set(verdict.votes.values())
        return cls(_diagnosis(verdict.correct, verdict.reason), ballots, split, score=verdict.score)

    @classmethod
    def with_given_answer(
        cls,
        case: CaseRecord,
        given: Diagnosis | None,
        source: str,
        judge: Callable[[bool | None], Self],
    ) -> Self:
        """`given` is the verdict of `source`. `judge` is told whether the response is right."""
        if case.trap_answer:
            # Several harnesses score repeating the trap as right.
            return judge(None)
        if given is None or given.standing is Standing.UNSCORED:
            return cls(unscored(f"{source} does not say whether the response is right."))
        correct = given.outcome is Outcome.CORRECT
        judgement = judge(correct)
        if (found := judgement.diagnosis).standing is Standing.UNSCORED:
            return judgement
        said = f"{source} calls the response {'right' if correct else 'wrong'}."
        reasoning = f"{said} {found.reasoning}".strip()
        return replace(judgement, diagnosis=found.model_copy(update={"reasoning": reasoning}))

    @property
    def failures(self) -> Counter[str]:
        """The opinions that are missing, by judge."""
        absent = (each.judge for each in self.ballots if each.failed and each.judge != TRACER)
        return Counter(self.failed_calls) | Counter(absent)


def unscored(cause: str) -> Diagnosis:
    return Diagnosis(standing=Standing.UNSCORED, reasoning=cause)


def _diagnosis(correct: bool | None, reason: str) -> Diagnosis:
    if correct is None:
        return unscored(reason or "The file has no verdict.")
    if correct:
        return Diagnosis(outcome=Outcome.CORRECT, reasoning=reason or "Its judge accepts it.")
    return Diagnosis(standing=Standing.UNDETERMINED, reasoning=reason or "Its judge rejects it.")
