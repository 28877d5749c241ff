"""Telling similarities from the placeholders and distances that files also call scores."""

from collections.abc import Sequence
from itertools import pairwise

from annotations.core.trace import Hit

# Going down, so that a rounded value which several ranks share maps to the best of them.
BEST_RANK = {round(1 / rank, 2): rank for rank in range(100, 0, -1)}


def unscored(hits: Sequence[Hit]) -> tuple[Hit, ...]:
    return tuple(hit.model_copy(update={"score": None}) for hit in hits)


def similarities_only(ranking: Sequence[Hit]) -> tuple[Hit, ...]:
    """One ranking, less its scores if they are all zero, are 1/rank, or grow down the list."""
    scores = [hit.score for hit in ranking if hit.score is not None]
    distances = len(set(scores)) > 1 and all(a <= b for a, b in pairwise(scores))
    if distances or not any(scores) or betray_a_mem(ranking):
        return unscored(ranking)
    return tuple(ranking)


def betray_a_mem(hits: Sequence[Hit]) -> bool:
    """Whether the scores are 1/rank to two decimals, as in A-mem's classic files."""
    return sorted(map(_best_rank, hits))[:3] == [1, 2, 3]


def in_overall_order(hits: Sequence[Hit]) -> tuple[Hit, ...]:
    """A-mem's hits in the one ranking that their scores stand for. Ties keep the file's order."""
    if not all(map(_best_rank, hits)):
        return unscored(hits)
    ranked = []
    rank = 0
    for hit in sorted(hits, key=lambda hit: -(hit.score or 0)):
        rank = max(rank + 1, _best_rank(hit))
        ranked.append(Hit(text=hit.text, store=hit.store, rank=rank, timestamp=hit.timestamp))
    return tuple(ranked)


def _best_rank(hit: Hit) -> int:
    return BEST_RANK.get(round(hit.score or 0, 2), 0)
