"""The groups of cases that share a trait, and the tests of whether one loses more than the rest.

A set of cases is an integer with a bit for each, because thousands of groups are tried.
"""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import accumulate, compress
from math import log
from operator import or_
from typing import NamedTuple

from annotations.core.batches import Item, by_key
from diagnostics.core.evaluators.tracer.traits import SEPARATOR

FEWEST = 5
"""Of a group's losses, and of the other cases."""
SMALLEST_GAP = 0.05
"""In a large set, a smaller difference in the share lost can be significant, and is of no use."""
_RAREST = 500
"""A word or a name that fewer than one case in so many has is not tested."""


class Group(NamedTuple):
    """An entry of `traits.toml`, which explains the fields, with its values and their cases."""

    kind: str
    trait: str
    subject: str
    advice: dict[str, str]
    test: str = "each"
    values: tuple[str, ...] = ()
    members: int = 0

    def joined(self, other: "Group") -> "Group":
        return self._replace(
            values=self.values + other.values, members=self.members | other.members
        )

    def worded(self, template: str) -> str:
        *first, last = self.values
        return template.format(f"{', '.join(first)} or {last}" if first else last)


def as_bits(places: Iterable[int], size: int) -> int:
    digits = bytearray(b"0" * size)
    for place in places:
        digits[place] = ord("1")
    return int(digits or b"0", 2)


def among(items: Sequence[Item], members: int) -> Iterator[Item]:
    digits = f"{members:0{len(items)}b}" if members else ""
    return compress(items, digits.encode().replace(b"0", b"\0"))


def groups_of(traits: Sequence[str]) -> Iterator[Group]:
    """From the traits of each case."""
    size, values = len(traits), defaultdict[str, dict[str, list[int]]](dict)
    places = by_key((each, n) for n, own in enumerate(traits) for each in own.split(SEPARATOR))
    for trait, cases in places.items():
        name, _, value = trait.partition(" ")
        values[name][value] = cases
    for group in _catalogue():
        found, downwards = values[group.trait], group.test == "from"
        if downwards or group.test == "upto":
            names = sorted(found, key=int, reverse=downwards)
            sets = list(accumulate((as_bits(found[name], size) for name in names), or_))
        else:
            names = sorted(name for name, cases in found.items() if len(cases) > size / _RAREST)
            sets = [as_bits(found[name], size) for name in names]
        for name, members in zip(names, sets, strict=True):
            if FEWEST <= members.bit_count() <= size - FEWEST:
                yield group._replace(values=(name,), members=members)


@cache
def _catalogue() -> list[Group]:
    text = files(__package__).joinpath("traits.toml").read_text(encoding="utf-8")
    return [Group(**each) for each in tomllib.loads(text)["group"]]


def likelihood_ratio(members: int, lost: int, pool: int) -> float:
    """The G-test's statistic. It is 0 unless the members are lost clearly more often."""
    size, own = (members & pool).bit_count(), (members & lost & pool).bit_count()
    rest, others = pool.bit_count() - size, (lost & pool).bit_count() - own
    if min(own, rest) < FEWEST or own / size - others / rest < SMALLEST_GAP:
        return 0

    def likelihood(count: int, total: int) -> float:
        return sum(part * log(part / total) for part in (count, total - count) if part)

    apart = likelihood(own, size) + likelihood(others, rest)
    return 2 * (apart - likelihood(own + others, size + rest))


class Strata:
    """The cases of a pool by stratum, of which many groups are then tested."""

    def __init__(self, strata: Sequence[str], lost: int, pool: int) -> None:
        self.strata, self.lost, self.pool = strata, lost & pool, pool
        self.sizes, self.losses = (Counter(among(strata, each)) for each in (pool, self.lost))

    def mantel_haenszel(self, members: int) -> float:
        """The statistic for an excess of losses among them, with the continuity correction."""
        excess, variance = (members & self.lost).bit_count() - 0.5, 0.0
        for stratum, count in Counter(among(self.strata, members & self.pool)).items():
            size = self.sizes[stratum]
            rate = self.losses[stratum] / size
            excess -= count * rate
            variance += count * rate * (1 - rate) * (size - count) / max(size - 1, 1)
        return excess**2 / variance if excess > 0 and variance else 0
