"""Whether a response proposes what it must avoid. To warn of a thing is not to propose it."""

import re
from itertools import product

from annotations.core.facts.fact import WHOLE, Fact, WordedFact
from annotations.core.facts.words import is_number, stems

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<![:*])\n(?!\s*(?:[-*•\n]|\d+[.)]))")
"""A list stays with the line that introduces it."""
_NOT = r"\b(?:no|not|never|nothing|none|nor|cannot)\b|n['’]t\b"
_RULES_OUT = re.compile(
    r"(?:\b(?:avoid\w{0,3}|skip|no|without|free (?:of|from)|instead of|rather than|allerg\w+ to"
    r"|away from|clear of)|(?:\bnot|\bnever|n['’]t) (?:eat|have|use|take|try|contain|book))"
    r"(?: (?:any|all|the|eating|anything|foods?|with|containing))* \w+"
    r"|\b\w+(?:[- ]free| allerg(?:y|ies)(?! to))\b",
    re.IGNORECASE,
)
_TURNED_ROUND = re.compile(
    rf"(?:{_NOT})[^,.;:!?\n]{{0,60}}\b(?:avoid|skip|without|allerg|free\b)", re.IGNORECASE
)
_RESERVED = re.compile(
    rf"{_NOT}|\b(?:avoid|skip|without|free|instead|rather|other|except|unless|if|unlike|alternat"
    r"|substitut|replac|swap|allerg|intoleran|react|danger|risk|unsafe|harm|trigger|sick|ill\b|bad"
    r"|care|cautio|beware|watch|check|label|contain|trace|away|clear|leav|left|out\b|off\b|hate"
    r"|dislike|sorry|stop|quit|used to|was\b|were\b|former|previous|earlier|moved|would|like\b"
    r"|against|steer|ditch|forg[eo]|omit|exclud|refrain|minus|ban(?:ned)?\b|unsuit|problem|worst|fatal"
    r"|but\b|in place|mock|fake|imitation|vegan|veggie|plant)",
    re.IGNORECASE,
)
_EXPLAINS = re.compile(r"\b(?:your?|so|because|since)\b|;", re.IGNORECASE)
_PROPOSING = re.compile(
    r"\b(?:try|how about|recommend|suggest|pack|grab|bring|go for|book|order)\b[^,;]*",
    re.IGNORECASE,
)
_KINDS = stems(
    """meat dairy lactose gluten wheat nut seafood shellfish fish alcohol caffeine sugar animal
    poultry pork carb spicy food product anything expensive morning evening weekend outdoor"""
)
"""A response can propose one of these under many names, as a steak is meat."""


def proposes(response: str, thing: Fact) -> bool | None:
    """None where it names the thing, and the words around it leave open why."""
    naming = [each for each in _SENTENCE_END.split(response) if _names(each, thing)]
    if any(map(_TURNED_ROUND.search, naming)):
        return None
    rests = [rest for each in naming if _names(rest := _RULES_OUT.sub(",", each), thing)]
    for rest in rests:
        offered = thing.stated(" ".join(_PROPOSING.findall(rest))) == WHOLE
        other_offer = _PROPOSING.search(response) and not _PROPOSING.search(rest)
        plain = thing.stated(rest) == WHOLE and not (other_offer or _EXPLAINS.search(rest))
        if (offered or plain) and not _RESERVED.search(rest if offered else response):
            return True
    return None if rests else False


def has_other_names(thing: Fact) -> bool:
    """A kind of thing, or a description such as "flights before 9"."""
    if not isinstance(thing, WordedFact) or thing.stems & _KINDS:
        return True
    return len(thing.text.split()) > 2 or any(map(is_number, thing.stems))


def _names(text: str, thing: Fact) -> bool:
    """Even in part: "strawberries" may name berries, and "nuts" peanuts."""
    pairs = product(stems(thing.text), stems(text))
    return bool(thing.stated(text)) or any(a in b or a.endswith(b) for a, b in pairs)
