"""Which of two options that a question names a response takes."""

import re

from annotations.core.facts.words import LONGEST_SOUGHT, stems, terms
from annotations.core.records import CaseRecord
from diagnostics.core.evaluators.tracer.commitment import without_rejected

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
    if not (offered := _OPTIONS.search(question)):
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
