"""A first reading of a results file: where its records are, and which of them to take."""

import re
from collections import Counter
from dataclasses import dataclass, field

from annotations.core.errors import BadFile
from annotations.core.importing.files.sheets import is_json
from annotations.core.importing.traces.results.finding import Finder, Found, Keys, Values
from annotations.core.importing.traces.results.names import ANSWER, ERRORS, PREFERRED, field_of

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


def survey(finder: Finder, records: str, response: str | None) -> dict[Keys, Collection]:
    """The collections that have questions and answers, the fullest first. Or else the largest."""
    found: dict[Keys, Collection] = {}
    fault = None
    for each in finder:
        if isinstance(each, BadFile):
            fault = fault or each
        elif is_under(each.keys, records) and (len(found) < MOST_LISTS or finder.asks(each.values)):
            found.setdefault(family_of(each.keys), Collection()).add(each)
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


MOSTLY = 0.5


@dataclass
class Repeats:
    """Tells a record that is in the file twice from a question that the dataset asks twice."""

    lists: dict[Keys, Counter[tuple[int, int]]] = field(default_factory=dict)
    """The question with its reference, and the response, as hashes."""

    def add(self, keys: Keys, asked: object, response: str) -> None:
        self.lists.setdefault(keys, Counter())[hash(asked), hash(response)] += 1

    def rivals(self) -> tuple[Keys, Keys] | None:
        """Two lists that answer the same questions differently, as two systems would."""
        first: dict[int, tuple[Keys, set[int]]] = {}
        for keys, records in self.lists.items():
            clashing = Counter(first[asked][0] for asked, _ in records if asked in first)
            differing = any(
                asked in first and said not in first[asked][1] for asked, said in records
            )
            if differing and clashing.total() > MOSTLY * len(records):
                return clashing.most_common(1)[0][0], keys
            for asked, said in records:
                first.setdefault(asked, (keys, set()))[1].add(said)
        return None

    def answered_twice(self) -> bool:
        """Whether a list has several responses to most of its questions."""
        return any(
            len(records) > (1 + MOSTLY) * len({asked for asked, _ in records})
            for records in self.lists.values()
        )

    def copies(self, families: list[Keys]) -> set[Keys]:
        """The collections that only repeat records of those before them."""
        seen: set[tuple[int, int]] = set()
        members: dict[Keys, set[tuple[int, int]]] = {family: set() for family in families}
        for keys, records in self.lists.items():
            members[family_of(keys)].update(records)
        copies = set()
        for family in sorted(families, key=lambda family: -len(members[family])):
            if members[family] <= seen:
                copies.add(family)
            seen |= members[family]
        return copies
