"""What a person says about a case."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from annotations.core.errors import Refused
from annotations.core.labelling.guideline import plain
from annotations.core.labelling.settlement import View
from annotations.core.probes.marks import Factor, Stance, in_order
from annotations.core.taxonomy import Outcome, UnjudgeableReason
from annotations.core.trace import Value

MAX_TEXT = 20_000
AS_A_SET = AfterValidator(lambda values: tuple(sorted(set(values))))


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
    citations: Annotated[tuple[str, ...], AS_A_SET] = ()
    flags: Annotated[tuple[Flag, ...], AS_A_SET] = ()
    stance: Stance | None = None
    """Only on a probe whose response does not show it plainly."""
    factors: Annotated[tuple[Factor, ...], AfterValidator(in_order)] = ()
    tags: Annotated[tuple[Annotated[str, AfterValidator(plain)], ...], AS_A_SET] = ()

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        """Build one from a person's input, where blank means not given and [] means none."""
        try:
            return cls(**{name: value for name, value in fields.items() if value or value == []})
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise Refused(": ".join([*map(str, first["loc"][:1]), cause])) from None

    @property
    def view(self) -> View:
        return View(self.outcome, self.stance or "", self.factors)

    def fitted(self, *, probe: bool, evident: Stance | None) -> Self:
        """As it is stored on such a case, so that two people who mean the same agree."""
        if not probe:
            if self.stance or self.factors:
                raise Refused("Only a probe, a case with a biased answer, takes stance or factors.")
            return self
        if evident and self.stance not in (None, evident):
            raise Refused(f"The response plainly takes the stance {evident}, not {self.stance}.")
        implied = Stance.CORRECT if self.outcome is Outcome.CORRECT else None
        return self.model_copy(update={"stance": None if evident else self.stance or implied})

    def check_tags(self, versions: Iterable[Iterable[str]]) -> None:
        """A tag that has left the guideline stays on its labels, so any version's will do."""
        known = set[str]().union(*versions)
        if unknown := [tag for tag in self.tags if tag not in known]:
            raise Refused(
                f"The guideline defines no tag {unknown[0][:100]!r}. A researcher can add it "
                f"there. The study's tags: {', '.join(sorted(known)) or 'none'}."
            )

    @model_validator(mode="after")
    def _reason_fits_outcome(self) -> Self:
        if self.outcome is Outcome.UNJUDGEABLE and not self.unjudgeable_reason:
            raise ValueError(f"An unjudgeable case needs a reason: {', '.join(UnjudgeableReason)}.")
        if self.outcome is not Outcome.UNJUDGEABLE and self.unjudgeable_reason:
            raise ValueError("Only an unjudgeable case takes an unjudgeable reason.")
        return self
