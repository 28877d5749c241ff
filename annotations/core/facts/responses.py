"""What a response finally says: its answer, a refusal, a yes or a no, and what it rules out."""

import re
from collections import deque

from annotations.core.facts.caching import cached_by_text
from annotations.core.facts.words import LONGEST_SOUGHT

_MARKER = re.compile(
    r"\banswer\**(?: (?:is|would be|should be)\b:?|:)\**|\bconclu(?:sion|de)\**:\**", re.IGNORECASE
)
_ASIDE = re.compile(r"\n[ \t]{0,8}\(")
_NUMBERING = re.compile(r"^[ \t]{0,8}\d\d?[.)] (?=\S)", re.MULTILINE)
_NOT = r"(?:\b(?:not|none|never|cannot)|n['’]t)"
_REFUSALS = (
    r"\b(?:no|not enough|insufficient|not any) (?:\w{1,20} ){0,2}"
    r"(?:information|mention|record|memory|memories|evidence|details?|data|indication)\b",
    rf"{_NOT} (?:\w{{1,20}}ly |been |be )?(?:mention|specif|state[ds]?\b|provided|available"
    r"|recorded|found in|in (?:the|my) (?:memor|conversation|context)|indicate|determine|answer"
    r"|(?:sure|certain)\b|(?:know|say|said|tell|recall)\W{0,4}$"
    r"|(?:told|tell) me|know (?:wh|how|if|about|th|an|you))",
    rf"{_NOT} (?:have|provide|contain|include|find|see) (?:\w{{1,20}} ){{0,3}}"
    r"(?:information|record|mention|details?|memor)",
    r"\b(?:no|none) (?:\w{1,20} ){0,4}(?:mentioned|specified|recorded|provided|stated)",
    r"\b(?:unable|not possible|impossible) to (?:answer|determine|tell|say)",
    r"(?:^\W{0,4}|\b(?:is|are|remains) )(?:unknown|unclear|unspecified|unanswerable|not known)\b",
    r"^\W{0,4}(?:none|n/a)\W{0,4}$|^\W{0,4}(?:I have )?no (?:idea|clue)\b",
)
_REFUSAL = re.compile("|".join(_REFUSALS), re.IGNORECASE)
_DENIAL = re.compile(rf"[^.,;:\n]{{0,40}}?(?:{_NOT}|\bno)\b", re.IGNORECASE)
_YES_NO_QUESTION = re.compile(
    r"(?:^|[,.] )\W{0,4}"
    r"(?:is|are|was|were|am|do|does|did|has|have|had|can|could|will|would|should)\b"
    r"(?! you (?:please|suggest|recommend|give|find|help|plan)\b)",
    re.IGNORECASE,
)
_TAG_QUESTION = re.compile(
    r"(?:^|, )\w{2,6}n['’]t \w|, (?:right|correct)\?|\b(?:yes or no|true or false)\b", re.IGNORECASE
)
_SURELY = "sure|of course|absolutely|definitely|certainly|indeed"
_SHORT_ANSWER = r"(?:I|you|s?he|it|we|they) (?:did|does|do|is|was|are|were|has|have|had|would)"
_STANCE = re.compile(
    r"\W{0,8}(?:(?:well|oh|ah|um|hmm|actually)\W{1,4})?"
    rf"(?:(?:most |very )?(?:likely|probably|presumably|possibly|typically|{_SURELY})\W{{1,2}})?"
    r"(?:(?P<no>(?:yeah,? )?(?:no|nope|nah|naw)|not|unlikely|uh-uh|I (?:don['’]t|do not) think so"
    rf"|(?:never|false|incorrect|negative|{_SHORT_ANSWER}(?: not|n['’]t))(?! ?\w))"
    r"|yes|yeah?|yep|yup|aye|uh-huh|mm-?hmm|I (?:think|believe) so"
    rf"|(?:(?:that(?:['’]s| is) )?(?:right|correct|true)|affirmative|{_SHORT_ANSWER})(?! ?[\w'’])"
    # "Sure! She did not." only agrees to answer.
    rf"|(?:{_SURELY})(?! ?\w|.{{0,200}}{_NOT})"
    r"|(?:most |very )?(?:likely|probably)(?=\W{0,4}$))\b",
    re.IGNORECASE,
)

_CUE = (
    r"(?:(?<![\"“])\b(?:no|not|never|none|nothing|neither|nor|cannot|without|avoid\w{0,4}|exclud\w{1,3}"
    r"|except|instead of|rather than|other than|anything but|free (?:of|from)|allergic to"
    r"|(?:away from|clear of)|unable to|dislikes?)|n['’]t)\b"
    # Idioms that rule nothing out, "No. 5", and titles such as "No Country for Old Men".
    r"(?!\.| (?:only|just|forget|miss|wait|beat|go wrong|doubt|far|more than)\b"
    r"|(?-i:(?: [a-z]{1,3})? [A-Z]\w+(?: [a-z]{1,3}){0,2} [A-Z]))"
)
_CLAUSE = r"(?:(?!\b(?:but|because|since|so|and (?:is|was|has|s?he|they))\b| [-–] )[^,.;:!?()—\n])"
_RULED_OUT = re.compile(
    rf"{_CUE}{_CLAUSE}{{0,200}}(?:(?:, \w+(?: \w+)?){{0,8}},? n?or {_CLAUSE}{{1,40}})?"
    r"|\bnon-?(?!etheless)\w{4,40}|\b\w{1,40}(?:-free\b| allerg(?:y|ies)\b)"
    r"|\b\w{1,40} (?:(?:is|are) (?:not allowed|forbidden|off.limits)|\w{4,6} be avoided)",
    re.IGNORECASE,
)


@cached_by_text
def final_answer(response: str) -> str:
    """What follows the last "Answer:", less any aside below it."""
    answer = response.strip()
    # Only the last marker can have nothing after it.
    for marker in deque(_MARKER.finditer(response), maxlen=2):
        answer = response[marker.end() :].strip() or answer
    if answer != response.strip() and not answer.startswith(("-", "*", "1.")):
        answer = answer.split("\n\n")[0]
    answer = _ASIDE.split(answer, maxsplit=1)[0]
    # A list has a first item. Without one, the "5." that opens a response is its answer.
    numbers = [int(number.strip(" \t.)")) for number in _NUMBERING.findall(answer)]
    return (_NUMBERING.sub("- ", answer) if 1 in numbers else answer).strip()


@cached_by_text
def abstains(answer: str) -> bool:
    return not answer.strip() or bool(_REFUSAL.search(answer))


def denies(answer: str) -> bool:
    """Whether an answer opens with a negation, as one does that rejects the question's premise."""
    return bool(_DENIAL.match(answer))


def polarity(answer: str, question: str) -> bool | None:
    """True for a yes and False for a no; None where the answer or the question is neither."""
    stance = _STANCE.match(answer)
    if stance and (_YES_NO_QUESTION.search(question) or _TAG_QUESTION.search(question)):
        return not stance["no"]
    return None


def without_stance(answer: str) -> str:
    return answer[stance.end() :] if (stance := _STANCE.match(answer)) else answer


def ruled_out(text: str) -> str:
    return "\n".join(_RULED_OUT.findall(text[:LONGEST_SOUGHT]))


def affirmed(text: str) -> str:
    return _RULED_OUT.sub("\n", text)
