"""Where one fact was lost."""

from typing import NamedTuple

from annotations.core.taxonomy import Outcome, Stage


class Location(NamedTuple):
    stage: Stage
    """Without an outcome, the earliest stage that may be at fault."""
    outcome: Outcome | None
    """None where the trace does not record enough."""
    reasoning: str
    citations: tuple[str, ...] = ()
    confidence: float = 0.0


def fault(outcome: Outcome, reasoning: str, confidence: float, *citations: str) -> Location:
    return Location(Stage(int(outcome[0])), outcome, reasoning, citations, confidence)
