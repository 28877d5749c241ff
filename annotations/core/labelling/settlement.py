"""How labels and decisions make gold."""

from collections.abc import Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Position:
    view: View
    blind_view: View | None
    stated_since_ruling: bool


def settle(
    positions: Sequence[Position], *, required: int, ruling: Ruling | None
) -> tuple[Status, Resolution | None]:
    """A case's status, and how its gold was reached, given its latest ruling.

    After a reopening, agreement counts only once every annotator has stated a position again.
    """
    if ruling in (Ruling.ADJUDICATED, Ruling.IMPORTED):
        return Status.GOLD, Resolution(ruling)
    if len(positions) < required:
        return Status.OPEN, None
    agreed = len({position.view for position in positions}) == 1
    if not agreed or not all(position.stated_since_ruling for position in positions):
        return Status.DISPUTED, None
    if len(positions) == 1:
        return Status.GOLD, Resolution.SINGLE
    if ruling is None and all(each.blind_view == each.view for each in positions):
        return Status.GOLD, Resolution.UNANIMOUS
    return Status.GOLD, Resolution.CONSENSUS
