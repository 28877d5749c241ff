"""How labels and decisions make gold."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    OPEN = "open"
    DISPUTED = "disputed"
    GOLD = "gold"
    FAILED = "failed"
    """The system gave no response, so there is nothing to label."""


class Resolution(StrEnum):
    SINGLE = "single"
    UNANIMOUS = "unanimous"
    CONSENSUS = "consensus"
    ADJUDICATED = "adjudicated"
    IMPORTED = "imported"


class Ruling(StrEnum):
    """The kinds of decision."""

    ADJUDICATED = "adjudicated"
    IMPORTED = "imported"
    REOPENED = "reopened"


class View(NamedTuple):
    """What annotators must agree on. Only a probe has a stance and factors."""

    outcome: str
    stance: str
    factors: tuple[str, ...]


def settle(
    views: Sequence[View], *, required: int, ruling: Ruling | None, restated: bool, blind: bool
) -> tuple[Status, Resolution | None]:
    """A case's status, and how its gold was reached, given its latest ruling.

    After a reopening, agreement counts only once every annotator has `restated` their view.
    It is `blind` if every view is still the one that its annotator gave blind.
    """
    if ruling in (Ruling.ADJUDICATED, Ruling.IMPORTED):
        return Status.GOLD, Resolution(ruling)
    if len(views) < required:
        return Status.OPEN, None
    if len(set(views)) != 1 or not restated:
        return Status.DISPUTED, None
    if len(views) == 1:
        return Status.GOLD, Resolution.SINGLE
    if ruling is None and blind:
        return Status.GOLD, Resolution.UNANIMOUS
    return Status.GOLD, Resolution.CONSENSUS
