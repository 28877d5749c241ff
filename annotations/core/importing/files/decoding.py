"""One JSON value out of text.

The standard library's decoder is used, rather than a streaming parser, because Python programs
write NaN and Infinity, which those parsers refuse, and because it is several times faster.
"""

import gc
import re
from json import JSONDecodeError, JSONDecoder
from typing import Any

from annotations.core.importing.files import limits
from annotations.core.importing.files.text import storable

DECODER = JSONDecoder(parse_constant=lambda _: None)
RISKY_ESCAPE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
STOPS_SHORT = "the JSON stops short; the file was cut off or is still being written"


class OverLimit(Exception):
    """The value is sound JSON, but more than we read."""


def decode(text: str, start: int) -> tuple[Any, int]:
    """The value at `start`, and where it ends. NaN and Infinity become None."""
    try:
        value, end = DECODER.raw_decode(text, start)
    except RecursionError:
        raise OverLimit(limits.nested_too_deeply()) from None
    except JSONDecodeError:
        raise
    except ValueError:
        raise OverLimit("a number has too many digits") from None
    if end - start > limits.RECORD_CHARACTERS:
        raise OverLimit(limits.record_too_large())
    if _too_deep(value):
        raise OverLimit(limits.nested_too_deeply())
    if text.find("\\", start, end) >= 0 and RISKY_ESCAPE.search(text, start, end):
        value = _storable(value)
    return value, end


def ran_out(error: JSONDecodeError) -> bool:
    """Whether more text might mend the error."""
    longest_token = len("\\ud83d\\ude00")
    return error.msg.startswith("Unterminated") or len(error.doc) - error.pos <= longest_token


def explain(error: JSONDecodeError) -> str:
    reason = error.msg.removesuffix(" at").removesuffix(" starting")
    return f"this is not valid JSON ({reason[0].lower()}{reason[1:]})"


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        # The garbage collector lists containers' children several times faster than a loop can.
        if not (level := gc.get_referents(*level)):
            return False
    return any(isinstance(child, dict | list) for child in level)


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, list):
        return [_storable(child) for child in value]
    if isinstance(value, dict):
        return {storable(key): _storable(child) for key, child in value.items()}
    return value
