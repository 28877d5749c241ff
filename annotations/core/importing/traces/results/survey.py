"""A first reading of a results file: where its records are, and which of them to take."""

import pickle
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO

from annotations.core.errors import BadFile
from annotations.core.importing.files.items import Keys
from annotations.core.importing.files.sheets import is_json
from annotations.core.importing.traces.results.finding import Finder, Found, Values
from annotations.core.importing.traces.results.names import (
    ANSWER,
    ERRORS,
    PREFERRED,
    field_of,
    may_be_mapped,
)

SAMPLED = 200
MOST_SHAPES = 200
MOST_LISTS = 500
_DIGITS = re.compile(r"\d+")


def family_of(keys: Keys) -> Keys:
    """Lists under `user_0` and `user_1` are one collection, split by conversation."""
    return tuple(_DIGITS.sub("*", key) for key in keys)


def is_under(keys: Keys, records: str) -> bool:
    wanted = records.split(".") if records else []
    path, family = ".".join(keys).split("."), ".".join(family_of(keys)).split(".")
    fitting = (
        part in ("*", key, like) for part, key, like in zip(wanted, path, family, strict=False)
    )
    return len(wanted) <= len(path) and all(fitting)


@dataclass
class Collection:
    count: int = 0
    sample: list[Values] = field(default_factory=list)
    """The first records, and the first with each other set of paths."""
    shapes: set[tuple[str, ...]] = field(default_factory=set)

    def add(self, found: Found) -> None:
        self.count += 1
        shape = tuple(found.values)
        new = shape not in self.shapes and len(self.shapes) < MOST_SHAPES
        if new:
            self.shapes.add(shape)
        if new or self.count <= SAMPLED:
            self.sample.append(found.values)

    @property
    def paths(self) -> set[str]:
        return {path for shape in self.shapes for path in shape}

    def holds_failures(self, finder: Finder) -> bool:
        named = finder.asks(self.paths) or not self.paths.isdisjoint(PREFERRED["id"][:-1])
        return named and all(any(map(values.get, ERRORS)) for values in self.sample)


def survey(finder: Finder, records: str, notes: IO[bytes]) -> dict[Keys, Collection]:
    """The collections that have questions and answers, the fullest first. Or else the largest.

    Which field is which is known only afterwards. So that the file need not be read again to
    check them, those that could matter go into `notes`.
    """
    found: dict[Keys, Collection] = {}
    fault, response = None, finder.given.get("response")
    for number, each in enumerate(finder):
        if isinstance(each, BadFile):
            fault = fault or each
        elif is_under(each.keys, records) and (len(found) < MOST_LISTS or finder.asks(each.values)):
            found.setdefault(family_of(each.keys), Collection()).add(each)
            pickle.dump((number, each.keys, _worth_noting(each.values, finder)), notes)
    if not found:
        if not (fault or records or is_json(finder.source)):
            raise finder.source.bad(
                "no row is a header; results need columns for the question, the reference answer "
                "and the response"
            )
        where = f" under {records!r}" if records else ""
        raise fault or finder.source.bad(f"the file holds no records{where}")
    ranked = sorted(found.items(), key=lambda each: (-len(each[1].paths), -each[1].count))
    asking = {keys: each for keys, each in ranked if finder.asks(each.paths)}
    answered = {
        keys: each
        for keys, each in asking.items()
        if response in each.paths or {"response", ANSWER} & set(map(field_of, each.paths))
    }
    if answered:
        # Some harnesses list the questions that failed apart from the others.
        answered |= {keys: each for keys, each in ranked if each.holds_failures(finder)}
    return answered or asking or dict([max(ranked, key=lambda each: each[1].count)])


def noted(notes: IO[bytes]) -> Iterator[tuple[int, Keys, Values]]:
    """The records of a survey, each with its number among all that the finder yields."""
    notes.seek(0)
    with suppress(EOFError):
        while True:
            yield pickle.load(notes)


def _worth_noting(values: Values, finder: Finder) -> Values:
    """The letter of an option can be the response under any name."""
    return {
        path: value
        for path, value in values.items()
        if may_be_mapped(path)
        or path in finder.given.values()
        or (isinstance(value, str) and len(value) <= len("(A)"))
    }
