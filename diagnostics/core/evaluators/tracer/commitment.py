"""The part of a response that commits to an answer: no padding, no hedge, no rejected option."""

import re
from collections.abc import Sequence

from annotations.core.facts.fact import Fact
from annotations.core.facts.question import read_question
from annotations.core.facts.responses import abstains
from annotations.core.facts.words import LONGEST_SOUGHT, stems, terms
from annotations.core.records import CaseRecord

_FEWEST_PASTED = 3
_FEWEST_UNRELATED = 4
_CLAIM_WORDS = 3
_ON_TOPIC = 0.5
_CLAIM = re.compile(r"(?:[^.!?;\n]|[.!?](?=\S)){1,300}")
_FOLLOWS_ON = re.compile(
    r"\W*(?:it|its|this|that|these|so|thus|therefore|hence|overall|in short|however|but|because)\b",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[.;\n](?:\s|$)|\b(?:but|(?:al)?though|however|yet)\b", re.IGNORECASE)
_MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
)
_DAY = r"\b\d\d?(?:st|nd|rd|th)?\b"
_DAY_OR_TIME = re.compile(
    rf"\b{_MONTH} (?:the )?{_DAY}|{_DAY} (?:of )?{_MONTH}"
    rf"|\d+[-/]\d\d?[-/]\d+|\d\d?:\d\d|{_DAY} ?[ap]\.?m\b",
    re.IGNORECASE,
)
_OPTIONS = re.compile(r"([^,:?]{1,200}),? or ([^,:?]{1,200})")
_ASKS_LATER = re.compile(r"\b(?:last|later|latest|recent|recently|second)\b", re.IGNORECASE)
_PREFACE = re.compile(r"\A(?:between|of|out of|among)\b[^,:]*[,:]", re.IGNORECASE)
_REJECTED = re.compile(r"\b(?:not|than|instead of|unlike)\b.*?(?=[,.;]|\bbut\b|$)", re.IGNORECASE)
_LEADS_TO_LATER = re.compile(r"\b(?:before|followed by|then|ahead of|prior to)\b", re.IGNORECASE)
_LEADS_TO_EARLIER = re.compile(r"\bafter\b", re.IGNORECASE)


def without_padding(answer: str, facts: Sequence[Fact], record: CaseRecord) -> str:
    """Among many unrelated claims, only an opening or a conclusion in its own words counts."""

    def bears(text: str) -> bool:
        return any(fact.stated(text) for fact in facts)

    pasted = {hit.text.strip(" .") for hit in record.trace.retrieved or ()}
    pasted = {text for text in pasted if text.count(" ") >= _CLAIM_WORDS - 1 and text in answer}
    if len(pasted) >= _FEWEST_PASTED and 2 * sum(map(bears, pasted)) < len(pasted) + 1:
        start = min(map(answer.index, pasted))
        end = max(answer.rindex(text) + len(text) for text in pasted)
        # What stands on the first memory's line may be its date or its number.
        opening = re.split(r"(?<=[.!?\n])(?=[^.!?\n]*\Z)", answer[:start], maxsplit=1)
        return f"{''.join(opening[:-1])}\n{_conclusion(_CLAIM.findall(answer[end:]))}"
    claims = _CLAIM.findall(answer[: LONGEST_SOUGHT * 10])
    if len(claims) <= _FEWEST_UNRELATED:
        return answer
    question = read_question(record)
    unrelated = sum(
        len(stems(claim)) >= _CLAIM_WORDS
        and not (bears(claim) or question.overlap(claim) >= _ON_TOPIC or _FOLLOWS_ON.match(claim))
        for claim in claims
    )
    if unrelated < _FEWEST_UNRELATED or 2 * unrelated <= len(claims):
        return answer
    return f"{claims[0]}\n{_conclusion(claims)}"


def without_hedges(answer: str) -> str:
    """Less each clause that says that something is not known."""
    return ". ".join(clause for clause in _CLAUSE_END.split(answer) if not abstains(clause))


def without_days(answer: str) -> str:
    """The 4 of "March 4" counts nothing."""
    return _DAY_OR_TIME.sub(" ", answer)


def chooses_the_other(answer: str, record: CaseRecord) -> bool:
    """Whether the question names two options, and the response takes the wrong one."""
    if not (offered := _OPTIONS.search(record.question[-LONGEST_SOUGHT:])):
        return False
    second = stems(offered[2])
    # Nothing marks where the first option begins, so it is taken to be as long as the second.
    first = stems(" ".join(offered[1].split()[-len(offered[2].split()) - 1 :]))
    options, wanted = (first - second, second - first), stems(record.reference_answer)
    wrong = [option for option in options if option.isdisjoint(wanted)]
    if len(wrong) != 1:
        return False
    said = _REJECTED.sub("", _PREFACE.sub("", answer[:LONGEST_SOUGHT])).partition(". ")[0]
    joint = _LEADS_TO_LATER if _ASKS_LATER.search(record.question) else _LEADS_TO_EARLIER
    for part in reversed(joint.split(said)):
        if named := next((t.stem for t in terms(part) if t.stem in options[0] | options[1]), None):
            return named in wrong[0]
    return False


def _conclusion(claims: Sequence[str]) -> str:
    return claims[-1] if claims and _FOLLOWS_ON.match(claims[-1]) else ""
