"""What a response commits to or proposes, without its padding, its hedges and what it rejects."""

import re
from collections.abc import Sequence
from itertools import product

from annotations.core.facts.fact import WHOLE, Fact, WordedFact
from annotations.core.facts.reference import MOVE_NUMBER, read_question
from annotations.core.facts.responses import abstains
from annotations.core.facts.words import COUNTS, LONGEST_SOUGHT, is_number, stems, terms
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
    r"\b.{0,200}?(?=[,.;:\n]|\bbut\b|$)|\b(?:non-?|anti-)\w{4,40}",
    re.IGNORECASE,
)
_GUESSES = re.compile(r"(?:[^,.;]{1,30}, ){3,20}[^,.;]{0,30}\bor [^,.;]{1,30}\.?")

_OPTIONS = re.compile(
    r"(?:\bbetween ([^,:?]{1,200}) and|([^,:?]{1,200}),? or) ([^,:?]{1,200})", re.IGNORECASE
)
_PREFACE = re.compile(r"\A(?:between|of|out of|among)\b[^,:]*[,:]")
_UNDECIDED = re.compile(r"\W*(?:either|both)\b")
_OUTRANKED = re.compile(r"\b(?:than|over|unlike|dislikes?|hates?)\b.*?(?=[,.;]|\b(?:and|but)\b|$)")
_EARLY, _LATE = "first|earlier|earliest", "last|later|latest|recent|recently|second"
_ASKS_ORDER = re.compile(rf"\b(?:{_EARLY}|({_LATE}))\b")
_ORDER = re.compile(
    r"\b(?:(?P<later_follows>before|followed by|then|ahead of|prior to)|(?P<earlier_follows>after)"
    rf"|(?P<earlier>{_EARLY})|(?P<later>{_LATE}))\b"
)
_OPPOSITES = """older younger, more less, more fewer, longer shorter, taller shorter,
    bigger smaller, larger smaller, higher lower, faster slower, closer farther,
    expensive cheaper, better worse"""

_NAME = re.compile(r"[#@]\w+|[a-z]\w*[+#-]{1,2}|(?:[a-z]\w*)?[&.!$][a-z]\w*|o-o(?:-o)?")
_PIECE = re.compile(r"o-o(?:-o)?|[^\W_]+(?:\+\+|[+#]|-(?!\w))?|&")
_SPOKEN = {"and": "&", "plus": "+", "positive": "+", "sharp": "#", "minus": "-", "negative": "-"}
_MOST_PIECES = 8
_SHORTEST_WITHOUT_PLUS = 3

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
        ahead = re.split(r"(?<=[.!?\n,])(?=[^.!?\n,]*\Z)", answer[:start], maxsplit=1)
        return f"{''.join(ahead[:-1])}\n{_conclusion(_CLAIM.findall(answer[end:]))}"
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
    opening = claims[0] if question.overlap(claims[0]) > 0 or len(beyond) <= 1 else ""
    return f"{opening}\n{_conclusion(_CLAIM.findall(answer[-LONGEST_SOUGHT:]))}"


def without_hedges(answer: str) -> str:
    """Less each clause that says that something is not known."""
    clauses = _CLAUSE_END.split(_CONCESSION.sub(r". \1.", answer))
    return ". ".join(clause for clause in clauses if not abstains(clause))


def without_days(answer: str) -> str:
    """The 4 of "March 4" counts nothing."""
    return _DAY_OR_TIME.sub(" ", answer)


def without_rejected(answer: str) -> str:
    """The response "basil, not tomatoes" says nothing for tomatoes."""
    return _REJECTED.sub(" ", answer)


def _conclusion(claims: Sequence[str]) -> str:
    return claims[-1] if claims and _FOLLOWS_ON.match(claims[-1]) else ""


def chooses_the_other(answer: str, record: CaseRecord) -> bool:
    """Whether the question names two options, and the response takes the wrong one, or both."""
    question, wanted = record.question[-LONGEST_SOUGHT:].casefold(), stems(record.reference_answer)
    if not (options := _options(question, wanted)):
        return False
    right, wrong = options
    said = _PREFACE.sub("", answer[:LONGEST_SOUGHT].casefold()).partition(". ")[0]

    def named(text: str) -> list[bool]:
        return [each.stem in wrong for each in terms(text) if each.stem in right | wrong]

    if _UNDECIDED.match(said):
        return len(set(named(said))) == 2
    said = without_rejected(said)
    if (asked := _ASKS_ORDER.search(question)) and (told := _ORDER.search(said)):
        kind = str(told.lastgroup)
        follows, ahead = named(said[told.end() :])[:1], named(said[: told.start()])[-1:]
        if marked := follows if kind.endswith("follows") else ahead or follows:
            return marked[0] == (kind.startswith("later") == bool(asked[1]))
    taken = named(_OUTRANKED.sub("", said))
    return bool(taken) and taken[0] != _turns_it_round(question, said)


def _options(question: str, wanted: frozenset[str]) -> tuple[frozenset[str], frozenset[str]] | None:
    """The telling stems of the right option, and of the wrong one."""
    # The pattern tries every start, which is slow where there is nothing to find.
    offered = (" or " in question or "between " in question) and _OPTIONS.search(question)
    if not offered:
        return None
    second, before = stems(offered[3]), [each.stem for each in terms(offered[1] or offered[2])]
    # Nothing marks where the first option begins, so it is taken to be as long as the second.
    first = frozenset(before[-max(len(second), len(wanted.intersection(before))) :])
    right, wrong = sorted((first - second, second - first), key=wanted.isdisjoint)
    return (right, wrong) if wanted.isdisjoint(wrong) and not wanted.isdisjoint(right) else None


def _turns_it_round(question: str, said: str) -> bool:
    """Asked who is older, a response may say who is younger."""
    asked, told = (set(re.findall(r"\w+", text)) for text in (question, said))
    pairs = (set(pair.split()) for pair in _OPPOSITES.split(","))
    return any(
        len(pair & asked) == len(pair & told) == 1 and pair <= asked | told for pair in pairs
    )


def gives_symbolic_name(reference: str, answer: str) -> bool | None:
    """None where the reference is no such name. It is given whole or not at all."""
    name = MOVE_NUMBER.sub("", reference).strip().removesuffix(".").casefold()
    if not _NAME.fullmatch(name):
        return None
    whole, pieces = "".join(_pieces(name)), _pieces(answer[:LONGEST_SOUGHT])
    # The plus of a chess move or of a brand is often left off, and that of a grade is not.
    bare = whole.rstrip("+")
    accepted = {whole, bare} if len(bare) >= _SHORTEST_WITHOUT_PLUS else {whole}
    return any(
        "".join(pieces[start : start + length]) in accepted
        for start in range(len(pieces))
        if whole.startswith(pieces[start])
        for length in range(1, _MOST_PIECES + 1)
    )


def _pieces(text: str) -> list[str]:
    return [_SPOKEN.get(piece, piece) for piece in _PIECE.findall(text.casefold())]


def proposes(response: str, thing: Fact) -> bool | None:
    """To warn of a thing is not to propose it. None where the words leave open why it is named."""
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
