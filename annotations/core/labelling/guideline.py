"""The text that tells annotators and judges how to choose an outcome."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from string import ascii_lowercase
from typing import Self

from pydantic import model_validator

from annotations.core.errors import Refused
from annotations.core.taxonomy import Outcome
from annotations.core.trace import Value

Tag = tuple[str, str]
"""A study's own mark on a label: its key with Shift, and its definition."""
MOST_TAGS = 12
LONGEST_TAG = 30
NOTHING = {"", "na", "n_a", "nan", "null", "none", "n"}
"""What pandas, R and databases write into an empty cell."""


def plain(text: str) -> str:
    """Words without their case and the marks between them."""
    return "_".join(re.findall(r"[^\W_]+", text.casefold()))


def read_tags(text: str) -> dict[str, Tag]:
    """A tag's key is the first letter of its name that no earlier tag has."""
    tags: dict[str, Tag] = {}
    for line in filter(str.strip, text.splitlines()):
        title, _, definition = line.partition(":")
        name, place = plain(title), f"Tag {len(tags) + 1}"
        if len(tags) == MOST_TAGS:
            raise Refused(f"A study can have at most {MOST_TAGS} tags.")
        if not (name and definition.strip()) or len(name) > LONGEST_TAG:
            raise Refused(f"{place} needs a name (1 to {LONGEST_TAG} letters) and a definition.")
        # A template would take a tag named "items" for the method.
        if name in {*NOTHING, *tags, "items"}:
            raise Refused(f"{place} needs another name: {name} is taken or reserved.")
        free = set(ascii_lowercase) - {key for key, _ in tags.values()}
        key = next(letter for letter in name + ascii_lowercase if letter in free)
        tags[name] = (key, definition.strip())
    return tags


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
    tags: str = ""
    """One a line, as `name: definition`."""

    @model_validator(mode="after")
    def _covers_every_outcome(self) -> Self:
        if missing := [outcome for outcome in Outcome if outcome not in self.outcomes]:
            raise ValueError(f"no guidance for {', '.join(missing)}")
        return self

    def parts(self) -> dict[str, str]:
        """Each text under its title."""
        return {"Decision path": self.decision_path, "Rules": self.rules, "Tags": self.tags} | {
            f"{outcome.display}: {part}": words
            for outcome in Outcome
            for part, words in self.outcomes[outcome]
        }


@cache
def default_guideline() -> GuidelineText:
    text = files(__package__).joinpath("guideline.toml").read_text(encoding="utf-8")
    return GuidelineText.model_validate(tomllib.loads(text))
