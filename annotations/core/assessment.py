"""What a person says about a case."""

from enum import StrEnum
from typing import Any, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from annotations.core.errors import Refused
from annotations.core.taxonomy import Outcome, UnjudgeableReason
from annotations.core.trace import Value

MAX_TEXT = 20_000


class Confidence(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class Flag(StrEnum):
    DOUBTFUL_REFERENCE = "doubtful_reference"
    MODEL_LABELLED = "model_labelled"

    @property
    def display(self) -> str:
        return "Model-labelled" if self is Flag.MODEL_LABELLED else "Doubtful reference"


class Assessment(Value):
    """The content of a label or a decision."""

    outcome: Outcome
    unjudgeable_reason: UnjudgeableReason | None = None
    note: str = Field("", max_length=MAX_TEXT)
    """For a decision, its rationale."""
    confidence: Confidence | None = None
    citations: tuple[str, ...] = ()
    flags: tuple[Flag, ...] = ()

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        """Build one from a person's input, where blank means not given."""
        try:
            return cls(**{name: value for name, value in fields.items() if value})
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise Refused(": ".join([*map(str, first["loc"][:1]), cause])) from None

    @field_validator("citations", "flags")
    @classmethod
    def _as_a_set(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(values)))

    @model_validator(mode="after")
    def _reason_fits_outcome(self) -> Self:
        if self.outcome is Outcome.UNJUDGEABLE and not self.unjudgeable_reason:
            raise ValueError(f"An unjudgeable case needs a reason: {', '.join(UnjudgeableReason)}.")
        if self.outcome is not Outcome.UNJUDGEABLE and self.unjudgeable_reason:
            raise ValueError("Only an unjudgeable case takes an unjudgeable reason.")
        return self
