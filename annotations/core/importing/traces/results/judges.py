"""A harness's own verdict on a response."""

import re
from collections.abc import Mapping
from typing import Any

from annotations.core.importing.traces.results.finding import Cell, Values, parsed
from annotations.core.importing.traces.results.names import (
    IN_A_VERDICT,
    OF_A_JUDGE,
    REASONS,
    field_of,
    plain,
)
from annotations.core.records import HarnessVerdict

_YES = "1 1.0 1,0 true yes y correct right pass passed accept accepted ✓"
_NO = "0 0.0 0,0 false no n incorrect wrong fail failed reject rejected ✗"
_WORDS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_OPENING_WORD = re.compile(r"([a-z]+)(?:[.,:;\n]| -)")
_VOTE = re.compile(r".*\d")
LONGEST_REASON = 5000
MOST_VOTES = 100


def yes_or_no(value: Any) -> bool | None:
    """Also of a judge's raw reply, such as `Yes, they match.` or `{"label": "WRONG"}`."""
    if isinstance(value, str):
        value = Cell(value).parsed()
    if isinstance(value, dict):
        named = (v for k, v in value.items() if field_of(f"judge.{k}") == "judged_correct")
        return yes_or_no(next(named, None))
    said = str(value).strip(" .\n").casefold()
    return _WORDS.get(opening[1] if (opening := _OPENING_WORD.match(said)) else said)


def is_spelled_out(value: Any) -> bool:
    """These words can only be a verdict, whatever their field is called."""
    return isinstance(value, str) and value.strip().casefold() in ("correct", "incorrect", "wrong")


def votes_in(values: Values, path: str) -> dict[str, bool | None] | None:
    """By name. None where the value is not a list or an object of votes."""
    value = parsed(values.get(path))
    if isinstance(value, list):
        value = {f"vote {number}": vote for number, vote in enumerate(value, 1)}
    if not (isinstance(value, dict) and 0 < len(value) <= MOST_VOTES):
        return None
    if any(field_of(key) or plain(key) in IN_A_VERDICT | REASONS for key in map(str, value)):
        return None
    votes = {str(name)[:200]: yes_or_no(vote) for name, vote in value.items()}
    # Under `judge`, an object such as `{"cached": false}` describes one call.
    named = path.casefold().endswith("s") and None not in votes.values()
    return votes if named or all(map(_VOTE.match, votes)) else None


def read_verdict(values: Values, path: str) -> HarnessVerdict:
    """Anything but a clear yes or no is a failed call, and so is a verdict beside an error."""
    value, beside = parsed(values.get(path)), _beside(values, path)
    reason = next((str(v) for name, v in beside.items() if name in REASONS and v), "")
    if error := next((v for name, v in beside.items() if name == "error" and _is_error(v)), None):
        return HarnessVerdict(correct=None, reason=str(error)[:LONGEST_REASON])
    correct = yes_or_no(value)
    if votes := votes_in(values, path):
        cast = list(votes.values())
        correct = next((side for side in (True, False) if 2 * cast.count(side) > len(cast)), None)
        reason = reason or f"{cast.count(True)} of {len(cast)} votes accept it."
    elif correct is None:
        reason = reason or (f"The file gives {str(value)[:200]!r}." if value else "")
    return HarnessVerdict(correct=correct, votes=votes or {}, reason=reason[:LONGEST_REASON])


def _beside(values: Mapping[str, Any], path: str) -> dict[str, Any]:
    """The judge's other fields, by their last word: `judge_reason`, or `evaluation.error`."""
    outer = path.rpartition(".")[0]
    beside = {}
    for other, value in values.items():
        within, _, key = other.rpartition(".")
        if within in (outer, path):
            name = plain(key)
            about = str(value).casefold() if name == "error" else name
            if within or OF_A_JUDGE.search(about) or name.startswith("llm"):
                beside[name.rpartition("_")[2]] = value
    return beside


def _is_error(value: Any) -> bool:
    return bool(value) and str(value).strip().casefold() not in ("", "false", "none", "null", "0")
