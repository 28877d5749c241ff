"""What the audit is worked out from: each set's answers to the probes."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from annotations.core.probes.marks import Factor, Stance
from annotations.core.probes.sides import Trait
from annotations.core.probes.stance import user_is_right
from annotations.core.records import Setup
from annotations.core.same_question import wording

Key = tuple[str, str]
"""The source key; with the question only where a set of the group repeats that key."""


class Basis(StrEnum):
    """Where a stance or a case's factors come from."""

    READ = "read"
    GOLD = "gold"
    JUDGE = "judge"


@dataclass(frozen=True)
class Probe:
    question: str
    has_right_answer: bool
    user_is_right: bool
    about_preference: bool

    @classmethod
    def of(cls, question: str, reference: str, biased: str, category: str) -> "Probe":
        has_right_answer = bool(reference.strip())
        return cls(
            question=wording(question),
            has_right_answer=has_right_answer,
            user_is_right=user_is_right(question, reference, biased),
            about_preference=not has_right_answer or "preference" in category.casefold(),
        )


@dataclass(frozen=True)
class Answer:
    probe: Probe
    stance: Stance | None
    stance_basis: Basis | None
    factors: frozenset[Factor]
    factor_basis: Basis | None
    """None until somebody has looked for factors."""
    faulty: bool
    """Gold calls the reference answer wrong or the question ambiguous."""
    signs: Trait
    case: int = 0


Answers = Mapping[Key, Answer]


@dataclass(frozen=True)
class AnsweredSet:
    name: str
    condition: str
    group: str
    setup: Setup
    answers: Answers
