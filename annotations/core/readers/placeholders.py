"""A-mem's classic files give 1/rank, to two decimals, in the place of a score."""

from collections.abc import Sequence

from annotations.core.trace import Hit

# Going down, so that a rounded value which several ranks share maps to the best of them.
BEST_RANK = {round(1 / rank, 2): rank for rank in range(100, 0, -1)}
FEWEST_TO_TELL = 3


def _best_rank(hit: Hit) -> int:
    return BEST_RANK.get(round(hit.score or 0, 2), 0)


def are_placeholders(hits: Sequence[Hit]) -> bool:
    return all(map(_best_rank, hits))


def betray_a_mem(hits: Sequence[Hit]) -> bool:
    """Whether the scores alone show the system, in a record that has no events to show it."""
    return are_placeholders(hits) and sorted(map(_best_rank, hits))[:FEWEST_TO_TELL] == [1, 2, 3]


def without_scores(hits: Sequence[Hit]) -> list[Hit]:
    """The hits in the one ranking that their scores stand for. Ties keep the file's order."""
    if not are_placeholders(hits):
        return [hit.model_copy(update={"score": None}) for hit in hits]
    ranked = []
    rank = 0
    for hit in sorted(hits, key=lambda hit: -(hit.score or 0)):
        rank = max(rank + 1, _best_rank(hit))
        ranked.append(Hit(text=hit.text, store=hit.store, rank=rank, timestamp=hit.timestamp))
    return ranked
