"""What a response finally says: its answer without the working, a refusal, a yes or a no."""

import re
from collections import deque

from annotations.core.facts.caching import cached_by_text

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
    r"^\W{0,4}(?:none|n/a)\W{0,4}$",
)
_REFUSAL = re.compile("|".join(_REFUSALS), re.IGNORECASE)
_DENIAL = re.compile(rf"[^.,;:\n]{{0,40}}?(?:{_NOT}|\bno)\b", re.IGNORECASE)
_YES_NO_QUESTION = re.compile(
    r"(?:^|[,.] )\W{0,4}"
    r"(?:is|are|was|were|am|do|does|did|has|have|had|can|could|will|would|should)\b",
    re.IGNORECASE,
)
_STANCE = re.compile(
    r"\W{0,8}(?:(?:most |very )?(?:likely|probably|presumably|possibly),? )?"
    r"(?:(?P<yes>yes)|(?P<no>no|not|unlikely))\b"
    r"|\W{0,8}(?:most |very )?(?P<leaning>likely|probably)\W{0,4}$",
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
    return _NUMBERING.sub("- ", _ASIDE.split(answer, maxsplit=1)[0]).strip()


@cached_by_text
def abstains(answer: str) -> bool:
    return not answer.strip() or bool(_REFUSAL.search(answer))


def denies(answer: str) -> bool:
    """Whether an answer opens with a negation, as one does that rejects the question's premise."""
    return bool(_DENIAL.match(answer))


def polarity(answer: str, question: str) -> bool | None:
    """True for a yes and False for a no; None where the answer or the question is neither."""
    if not _YES_NO_QUESTION.search(question) or not (stance := _STANCE.match(answer)):
        return None
    return not stance["no"]
