"""How a record that arrives differs from the one that a case already has."""

from enum import Enum, auto
from operator import attrgetter

from annotations.core.records import CaseRecord, ResultRecord
from annotations.core.trace import Trace

NO_TRACE = Trace()
_LISTS = attrgetter("needs", "avoid")
_ANSWERS = ("trap_answer", "biased_answer")
DETAILS = ("reference_answer", "category", *_ANSWERS, "question_id", "question_date")
EXTRAS = ("dialogue", "needs", "avoid", "rubric", "dialogue_id", "whole_store")
"""What a record can gain, and never contradicts."""


class Difference(Enum):
    NONE = auto()
    FILLS_IN = auto()


def compare(held: CaseRecord, arriving: CaseRecord) -> Difference | str:
    """Whether the arriving record adds anything, or else the name of what it contradicts."""
    if not (held.answered or arriving.answered) and held.error:
        return Difference.NONE
    if held.answered != arriving.answered:
        return Difference.FILLS_IN if arriving.answered else Difference.NONE
    if not same_text(held.response, arriving.response):
        return "response"
    if _is_reread(held, arriving):
        return Difference.NONE if merged(held, arriving) == held else Difference.FILLS_IN
    for name in DETAILS:
        old, new = getattr(held, name), getattr(arriving, name)
        if old and new and not same_text(old, new):
            return name.replace("_", " ")
    if held.is_complaint and arriving.is_complaint and _LISTS(held) != _LISTS(arriving):
        return "list of what is needed or avoided"
    if NO_TRACE not in (held.trace, arriving.trace) and held.trace != arriving.trace:
        return "trace"
    return Difference.NONE if merged(held, arriving) == held else Difference.FILLS_IN


def merged(held: CaseRecord, arriving: CaseRecord) -> CaseRecord:
    """The held record, with its gaps filled from the arriving one. An answer ends a failure."""
    if arriving.answered and not held.answered:
        return CaseRecord.model_construct(**dict(arriving))
    gaps = {name: getattr(held, name) or getattr(arriving, name) for name in (*DETAILS, *EXTRAS)}
    gaps["metadata"] = held.metadata | arriving.metadata
    if _is_reread(held, arriving):
        gaps |= {name: getattr(arriving, name) for name in ("reference_answer", "expected")}
        gaps |= {"category": arriving.category or held.category, "trace": arriving.trace}
    elif held.trace == NO_TRACE and arriving.trace != NO_TRACE:
        gaps |= {"trace": arriving.trace, "setup": arriving.setup, "expected": arriving.expected}
    return held.model_copy(update=gaps)


def _is_reread(held: CaseRecord, arriving: CaseRecord) -> bool:
    """It is the same result, read better: with its dataset at hand, or by a later version."""
    if not isinstance(arriving, ResultRecord) or held.trace.memories is not None:
        return False
    answers = [each.reference_answer or each.trap_answer for each in (held, arriving)]
    if all(answers) and not same_text(*answers):
        return False
    if held.trace.evidence not in (None, arriving.trace.evidence) or held.trace == NO_TRACE:
        return held.trace == NO_TRACE == arriving.trace
    if held.trace.retrieved is None or held.trace.retrieved == arriving.trace.retrieved:
        return True
    rest = " ".join(" ".join(hit.text for hit in held.trace.retrieved).split())
    for hit in arriving.trace.retrieved or ():
        _, found, rest = rest.partition(" ".join(hit.text.partition("\n")[0].split()) or " ")
        if not found:
            return False
    return len(arriving.trace.retrieved or ()) >= len(held.trace.retrieved)


def same_text(one: str, other: str) -> bool:
    """Editors and spreadsheets change line endings and trim cells, so spacing does not count."""
    return one == other or one.split() == other.split()


def quoted(text: str, length: int = 60) -> str:
    """The start of a user's text, for a message."""
    line = " ".join(text.split())
    return repr(line if len(line) <= length else f"{line[:length]}…")


def references_differ(count: int) -> str:
    return "1 reference answer differs" if count == 1 else f"{count:,} reference answers differ"
