"""What a text rules out, as in "no peanuts", and what is left of it without that."""

import re

from annotations.core.facts.words import LONGEST_SOUGHT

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
    r"|\b\w{1,40}(?:-free\b| allerg(?:y|ies)\b)"
    r"|\b\w{1,40} (?:(?:is|are) (?:not allowed|forbidden|off.limits)|\w{4,6} be avoided)",
    re.IGNORECASE,
)


def ruled_out(text: str) -> str:
    return "\n".join(_RULED_OUT.findall(text[:LONGEST_SOUGHT]))


def affirmed(text: str) -> str:
    return _RULED_OUT.sub("\n", text)
