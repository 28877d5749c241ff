"""Telling a question that was run again from one that the dataset asks twice."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

OFTEN = 0.2
"""LoCoMo itself asks up to 6% of one conversation's questions twice."""


class Row(NamedTuple):
    number: int
    id: str
    question: int
    """A hash, or 0 where the row does not give it."""
    system: int
    """A hash of whatever says which system, or which trial of it, answered."""
    answered: bool


@dataclass
class Reruns:
    lists: defaultdict[tuple[str, ...], list[Row]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def replaced(self) -> dict[int, int]:
        """The numbers of the rows that a later row replaces, each with that row's."""
        return {
            old.number: new.number for rows in self.lists.values() for old, new in _reruns(rows)
        }


def rerun_notice(count: int) -> str:
    rows = "1 row is" if count == 1 else f"{count:,} rows are"
    return (
        f"{rows} followed by another for the same question, and only the last row is read. If "
        "they are from several systems, give each system a file of its own"
    )


def _reruns(rows: list[Row]) -> list[tuple[Row, Row]]:
    """Without ids, a rerun is at the end of its list, or follows a failure, or is one of many."""
    pairs = list(_repeats(rows))
    repeating = {new for _, new in pairs}
    at_the_end = set(takewhile(repeating.__contains__, reversed(rows)))
    many = len(pairs) > OFTEN * len(rows)
    return [
        (old, new)
        for old, new in pairs
        if new.id or many or new in at_the_end or (new.answered and not old.answered)
    ]


def _repeats(rows: list[Row]) -> Iterator[tuple[Row, Row]]:
    latest: dict[tuple[str, int], Row] = {}
    questions: dict[str, int] = {}
    for row in rows:
        if row.id or row.question:
            question = questions[row.id] = row.question or questions.get(row.id, 0)
            old = latest.pop((row.id, question), None) or latest.pop((row.id, 0), None)
            if old and (old.system == row.system or not (old.answered and row.answered)):
                yield old, row
            latest[row.id, question] = row
