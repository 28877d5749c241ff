"""All that agreement needs to know of a case. Many cases have the same."""

import json
from typing import NamedTuple, Self


class Pattern(NamedTuple):
    labels: list[tuple[int, str]]
    """Each annotator's id and blind outcome, in that order."""
    gold: str
    """Blank where there is none, or it is only the one label."""
    by_model: int
    """How many of the labels are model-labelled."""

    @property
    def text(self) -> str:
        """As it is stored."""
        return json.dumps(self, separators=(",", ":"))

    @classmethod
    def read(cls, text: str) -> Self:
        return cls(*json.loads(text))
