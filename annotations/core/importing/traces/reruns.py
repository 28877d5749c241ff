"""Telling reruns, copies and other systems' answers from questions that a dataset asks twice."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from annotations.core.importing.files.items import Keys

MOSTLY = 0.5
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
    stub: bool
    """It has neither a response nor an error, and so replaces no answer."""
    asked: int = 0
    """A hash of the question with its reference answer."""
    response: int = 0
    """A hash."""


Lists = Mapping[Keys, list[Row]]


def replaced_rows(lists: Lists) -> dict[int, int]:
    """The numbers of the rows that a later row replaces, each with that row's."""
    pairs = [pair for rows in lists.values() for pair in _reruns(rows)]
    # A list of nothing but ids and errors may name questions that another list has too.
    asked = {row.id: row for rows in lists.values() for row in rows if row.id and row.question}
    bare = (row for rows in lists.values() if not any(r.question for r in rows) for row in rows)
    pairs += [(row, asked[row.id]) for row in bare if row.id in asked]
    return {old.number: new.number for old, new in pairs}


def rival_lists(lists: Lists) -> tuple[Keys, Keys] | None:
    """Two lists that answer the same questions differently, as two systems would."""
    first: dict[int, tuple[Keys, set[int]]] = {}
    for keys, rows in lists.items():
        answers = _answers(rows)
        clashing = Counter(first[asked][0] for asked, _ in answers if asked in first)
        differing = any(asked in first and said not in first[asked][1] for asked, said in answers)
        if differing and clashing.total() > MOSTLY * len(answers):
            return clashing.most_common(1)[0][0], keys
        for asked, said in answers:
            first.setdefault(asked, (keys, set()))[1].add(said)
    return None


def copied_lists(lists: Lists) -> set[Keys]:
    """Those that only repeat the rows of a longer list, or of an earlier one that is as long."""
    seen: set[tuple[int, int]] = set()
    answers = {keys: _answers(rows) for keys, rows in lists.items()}
    copies = set()
    for keys in sorted(answers, key=lambda keys: -len(answers[keys])):
        if answers[keys] <= seen:
            copies.add(keys)
        seen |= answers[keys]
    return copies


def _answers(rows: list[Row]) -> set[tuple[int, int]]:
    return {(row.asked, row.response) for row in rows}


def rerun_notice(count: int) -> str:
    rows = "1 row is" if count == 1 else f"{count:,} rows are"
    return (
        f"{rows} followed by another for the same question, and only the last row is read, unless "
        "it is empty. If they are from several systems, give each system a file of its own"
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
            old, new = (row, old) if old and old.answered and row.stub else (old, row)
            if old and (old.system == new.system or not (old.answered and new.answered)):
                yield old, new
            latest[row.id, question] = new
