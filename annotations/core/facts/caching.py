"""A cache for functions of a text whose memory stays bounded however long the texts are."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar

_Rest = ParamSpec("_Rest")
_Result = TypeVar("_Result")

_LONG_TEXT = 2000
_SHORT_KEPT = 4096
_LONG_KEPT = 64


def cached_by_text(
    function: Callable[Concatenate[str, _Rest], _Result],
) -> Callable[Concatenate[str, _Rest], _Result]:
    short: Callable[..., _Result] = lru_cache(_SHORT_KEPT)(function)
    long: Callable[..., _Result] = lru_cache(_LONG_KEPT)(function)

    @wraps(function)
    def cached(text: str, /, *args: _Rest.args, **kwargs: _Rest.kwargs) -> _Result:
        return (long if len(text) > _LONG_TEXT else short)(text, *args, **kwargs)

    return cached
