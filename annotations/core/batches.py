from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key")


def batches(
    items: Iterable[Item], size: int, weight: Callable[[Item], float] = lambda _: 1
) -> Iterator[list[Item]]:
    rest = iter(items)
    while batch := list(up_to(rest, size, weight)):
        yield batch


def up_to(items: Iterator[Item], size: float, weight: Callable[[Item], float]) -> Iterator[Item]:
    """The next items, until their weights add up to the size."""
    for item in items:
        yield item
        if (size := size - weight(item)) <= 0:
            return


def by_key(pairs: Iterable[tuple[Key, Item]]) -> defaultdict[Key, list[Item]]:
    groups = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return groups
