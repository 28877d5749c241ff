"""A cache for functions of a text whose memory stays bounded however long the texts are."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])

_MOST_CHARACTERS = 8_000_000
_ENTRY_CHARACTERS = 700
"""What an entry weighs beside its text. To empty a full cache is cheaper than to keep an order."""
_LONG_KEPT = 64


def cached_by_text(function: _Function) -> _Function:
    characters = 0

    # Only a miss runs any Python code, which is why the texts are measured inside the cache.
    @cache
    @wraps(function)
    def cached(text: str, *args: Any) -> Any:
        nonlocal characters
        if characters > _MOST_CHARACTERS and cached.cache_info().currsize > _LONG_KEPT:
            characters = 0
            cached.cache_clear()
        characters += len(text) + _ENTRY_CHARACTERS
        return function(text, *args)

    return cast(_Function, cached)
