"""The part of a response that commits to an answer: no padding, no hedge, nothing rejected."""

import re
from collections.abc import Sequence

from annotations.core.facts.fact import Fact
from annotations.core.facts.question import read_question
from annotations.core.facts.responses import abstains
from annotations.core.facts.words import COUNTS, LONGEST_SOUGHT, stems
from annotations.core.records import CaseRecord

_FEWEST_PASTED = 3
_FEWEST_UNRELATED = 4
_CLAIM_WORDS = 3
_ON_TOPIC = 0.5
_CLAIM = re.compile(r"(?:[^.!?;\n]|[.!?](?=\S)){1,300}")
_FOLLOWS_ON = re.compile(
    r"\W*(?:it|its|this|that|these|so|thus|therefore|hence|overall|in short|however|but|because"
    r"|based on)\b",
    re.IGNORECASE,
)
_RUN_ON = re.compile(r"""(?:[,|]| and) ?["']? ?(?=[A-Z][a-z]{1,20} [a-z])""")
"""Where one claim follows another with no full stop."""
_CLAUSE_END = re.compile(
    r"[.;\n](?:\s|$)|[()—]| [-–] |\b(?:but|(?:al)?though|however|yet)\b|, (?=(?:and|so|he|she|it"
    r"|they|i|you|my|maybe|perhaps|probably|likely|most likely)\b)",
    re.IGNORECASE,
)
_CONCESSION = re.compile(r"\b(?:while|(?:al)?though)\b([^,.;]{1,200}),", re.IGNORECASE)
_MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
)
_DAY = rf"\b(?:\d\d?(?:st|nd|rd|th)?|{'|'.join(COUNTS)})\b(?:[-–]\d\d?\b)?"
_DAY_OR_TIME = re.compile(
    rf"\b{_MONTH} (?:the )?{_DAY}|{_DAY} (?:of )?{_MONTH}|\bon the \d\d?(?:st|nd|rd|th)\b(?! \w)"
    rf"|\d+[-/]\d\d?[-/]\d+|\bon \d\d?/\d\d?|\d\d?:\d\d|{_DAY} ?[ap]\.?m\b",
    re.IGNORECASE,
)
_REJECTED = re.compile(
    r"(?:\b(?:not(?! only| just)|never|without|no(?= (?!doubt)\w)|instead of|rather than)|n['’]t)"
    r"\b.{0,200}?(?=[,.;:\n]|\bbut\b|$)",
    re.IGNORECASE,
)
_GUESSES = re.compile(r"(?:[^,.;]{1,30}, ){3,20}[^,.;]{0,30}\bor [^,.;]{1,30}\.?")


def without_padding(answer: str, facts: Sequence[Fact], record: CaseRecord) -> str:
    """Among many unrelated claims, only an opening or a conclusion in its own words counts."""

    def bears(text: str) -> bool:
        return any(fact.stated(text) for fact in facts)

    if len(facts) == 1 and _GUESSES.fullmatch(answer) and not _GUESSES.match(facts[0].text):
        return ""
    folded = answer.lower()
    pasted = {hit.text.strip(" .").lower() for hit in record.trace.retrieved or ()}
    pasted = {text for text in pasted if text.count(" ") >= _CLAIM_WORDS - 1 and text in folded}
    if len(pasted) >= _FEWEST_PASTED and 2 * sum(map(bears, pasted)) < len(pasted) + 1:
        start = min(map(folded.index, pasted))
        end = max(folded.rindex(text) + len(text) for text in pasted)
        # What stands on the first memory's line may be its date or its number.
        opening = re.split(r"(?<=[.!?\n,])(?=[^.!?\n,]*\Z)", answer[:start], maxsplit=1)
        return f"{''.join(opening[:-1])}\n{_conclusion(_CLAIM.findall(answer[end:]))}"
    claims = _CLAIM.findall(_RUN_ON.sub("\n", answer[: LONGEST_SOUGHT * 10]))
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
    beyond = stems(claims[0]) - stems(record.reference_answer) - question.speakers
    answers = question.overlap(claims[0]) > 0 or len(beyond) <= 1
    return f"{claims[0] * answers}\n{_conclusion(_CLAIM.findall(answer[-LONGEST_SOUGHT:]))}"


def without_hedges(answer: str) -> str:
    """Less each clause that says that something is not known."""
    clauses = _CLAUSE_END.split(_CONCESSION.sub(r". \1.", answer))
    return ". ".join(clause for clause in clauses if not abstains(clause))


def without_days(answer: str) -> str:
    """The 4 of "March 4" counts nothing."""
    return _DAY_OR_TIME.sub(" ", answer)


def without_rejected(answer: str) -> str:
    """ "Basil, not tomatoes" says nothing for tomatoes."""
    return _REJECTED.sub(" ", answer)


def _conclusion(claims: Sequence[str]) -> str:
    return claims[-1] if claims and _FOLLOWS_ON.match(claims[-1]) else ""
