"""What the datasets' categories say about a question's right response."""

import re
from hashlib import sha256
from typing import TypedDict

from annotations.core.records import ADVERSARIAL, LOCOMO_CATEGORIES, Expected

RUBRIC_CATEGORY = "single-session-preference"
ABSTENTION_CATEGORY = "abstention"
ABSTENTION_SUFFIX = "_abs"
# The two adversarial questions that LoCoMo answers. Its licence keeps their words out of here.
ANSWERED_ADVERSARIAL = frozenset({"1a73da3664d914be", "a1bd052790bdd4e9"})
LOCOMO = "LoCoMo"
LONGMEMEVAL = "LongMemEval"
LONGMEMEVAL_CATEGORY = re.compile(
    r"single-session-\w+|multi-session|temporal-reasoning|knowledge-update"
)

# The published ids include `D:11:26`, `D30:05` and several in one string.
LOCOMO_TURN_ID = re.compile(r"D:?(?>0*(\d+)):0*(\d+)")


class ReferenceFields(TypedDict):
    """The fields of a `CaseRecord` that say what a right response is."""

    category: str
    expected: Expected
    reference_answer: str
    trap_answer: str


def category_name(category: str) -> str:
    return LOCOMO_CATEGORIES.get(category.strip().removesuffix(".0"), category)


def reference(
    answer: str, category: str, *, question_id: str = "", trap: str = ""
) -> ReferenceFields:
    category = category_name(category)
    unanswerable = (
        question_id.endswith(ABSTENTION_SUFFIX) or category.lower() == ABSTENTION_CATEGORY
    )
    if unanswerable or (category == ADVERSARIAL and not answer):
        expected = Expected.ABSTENTION
    elif category == RUBRIC_CATEGORY:
        expected = Expected.RUBRIC
    else:
        expected, trap = Expected.ANSWER, ""
    return ReferenceFields(
        category=category, expected=expected, reference_answer=answer, trap_answer=trap
    )


def is_trap(question: str, category: str) -> bool:
    """Whether an answer is really the trap, in a file that fills the gap with it."""
    return (
        category_name(category) == ADVERSARIAL
        and sha256(question.strip().encode()).hexdigest()[:16] not in ANSWERED_ADVERSARIAL
    )
