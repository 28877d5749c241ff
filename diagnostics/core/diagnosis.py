"""What an evaluator says about one case."""

from enum import StrEnum
from typing import Self

from pydantic import Field, model_validator

from annotations.core.probes.marks import Factor, Stance
from annotations.core.taxonomy import Outcome
from annotations.core.trace import Value


class Standing(StrEnum):
    SCORED = "scored"
    UNDETERMINED = "undetermined"
    """The response is wrong, and the trace does not record enough to place the fault."""
    UNSCORED = "unscored"
    """The evaluator failed. This is never an outcome."""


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

    @model_validator(mode="after")
    def _outcome_fits_standing(self) -> Self:
        if (self.outcome is not None) != (self.standing is Standing.SCORED):
            raise ValueError("a diagnosis has an outcome exactly when it is scored")
        if self.outcome is Outcome.UNJUDGEABLE:
            raise ValueError("only people call a case unjudgeable")
        return self
