from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Generic, TypeVar

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Group(Generic[Entry]):
    """Entries that are shown, or folded behind a count and the reason."""

    entries: list[Entry]
    folded_as: str = ""


def fold_runs(entries: Iterable[Entry], reason: Callable[[Entry], str]) -> list[Group[Entry]]:
    """Fold neighbours together, which keeps the order."""
    return [Group(list(run), why) for why, run in groupby(entries, reason)]


def fold_to_end(entries: Iterable[Entry], reason: Callable[[Entry], str]) -> list[Group[Entry]]:
    groups: dict[str, list[Entry]] = {"": []}
    for entry in entries:
        groups.setdefault(reason(entry), []).append(entry)
    return [Group(members, why) for why, members in groups.items() if members]
