"""The text that tells annotators and judges how to choose an outcome."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Self

from pydantic import model_validator

from annotations.core.taxonomy import Outcome
from annotations.core.trace import Value


class Guidance(Value):
    definition: str
    example: str
    boundary: str


class GuidelineText(Value):
    decision_path: str
    """One step a line."""
    rules: str
    """One rule a line."""
    outcomes: dict[Outcome, Guidance]

    @model_validator(mode="after")
    def _covers_every_outcome(self) -> Self:
        if missing := [outcome for outcome in Outcome if outcome not in self.outcomes]:
            raise ValueError(f"no guidance for {', '.join(missing)}")
        return self

    def parts(self) -> dict[str, str]:
        """Each text under its title."""
        return {"Decision path": self.decision_path, "Rules": self.rules} | {
            f"{outcome.display}: {part}": words
            for outcome in Outcome
            for part, words in self.outcomes[outcome]
        }


@cache
def default_guideline() -> GuidelineText:
    text = files(__package__).joinpath("guideline.toml").read_text(encoding="utf-8")
    return GuidelineText.model_validate(tomllib.loads(text))
