"""How labels and decisions make gold."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    OPEN = "open"
    DISPUTED = "disputed"
    GOLD = "gold"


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


@dataclass(frozen=True)
class Position:
    outcome: str
    blind_outcome: str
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
    agreed = len({position.outcome for position in positions}) == 1
    if not agreed or not all(position.stated_since_ruling for position in positions):
        return Status.DISPUTED, None
    if len(positions) == 1:
        return Status.GOLD, Resolution.SINGLE
    if ruling is None and all(each.blind_outcome == each.outcome for each in positions):
        return Status.GOLD, Resolution.UNANIMOUS
    return Status.GOLD, Resolution.CONSENSUS
