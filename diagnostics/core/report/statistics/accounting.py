"""What became of every question of a trace set, and who checked the responses."""

from collections import Counter
from collections.abc import Mapping, Sequence
from enum import StrEnum
from statistics import fmean

from annotations.core.records import ADVERSARIAL
from annotations.core.trace import Documented
from diagnostics.core.report.statistics.cases import (
    UNJUDGEABLE,
    UNSCORED,
    Outcomes,
    ReportCase,
    is_right,
)
from diagnostics.core.report.statistics.comparisons import ENOUGH_SHARED
from diagnostics.core.report.statistics.shares import Share

NO_RESPONSE, NO_VERDICT, NO_GOLD = "without a response", "without a verdict", "without gold"


class Checker(StrEnum):
    """Who said which responses are right."""

    GOLD = "gold"
    HARNESS = "harness"
    JUDGE = "judge"
    TRACER = "tracer"

    @property
    def display(self) -> str:
        return {
            "gold": "gold",
            "harness": "the harness's own judge",
            "judge": "an LLM judge",
            "tracer": "the tracer's word matching",
        }[self]


class Account(Documented):
    """Each case of a set is in `accuracy.total` or in `left_out`, and only once."""

    checked_by: Checker
    accuracy: Share
    """Its interval allows for either outcome of every unscored case."""
    failed: int
    """Questions on which the system gave no response. They are in `accuracy.total`, as wrong."""
    mean_score: float | None
    """Of the questions in `accuracy.total`, where a harness's judge grades from 0 to 1."""
    left_out: dict[str, int]
    """By reason. With `accuracy.total`, they add up to the set's cases."""

    @property
    def unscored(self) -> int:
        return self.left_out.get(UNSCORED, 0)

    @property
    def rated(self) -> int:
        """The set's cases, less the adversarial and the unjudgeable."""
        outside = self.left_out[ADVERSARIAL] + self.left_out[UNJUDGEABLE]
        return self.accuracy.total + sum(self.left_out.values()) - outside

    @property
    def is_a_handful(self) -> bool:
        """Whether it rests on too few of the set's cases to speak for the set."""
        return is_a_handful(
            self.accuracy.total, self.left_out.get(NO_GOLD, 0) + self.left_out.get(NO_VERDICT, 0)
        )

    @property
    def wrong(self) -> int:
        """With the failed ones."""
        return self.accuracy.total - self.accuracy.count


def is_a_handful(checked: int, others: int) -> bool:
    return checked < min(ENOUGH_SHARED, others)


def account_for(
    cases: Sequence[ReportCase], outcomes: Outcomes, checker: Checker, scores: Mapping[int, float]
) -> Account:
    """`cases` is the whole set. `outcomes` has all that the checker said, `unscored` included."""
    unchecked = [NO_GOLD] if checker is Checker.GOLD else [UNSCORED, NO_VERDICT]
    left_out = Counter(dict.fromkeys([ADVERSARIAL, UNJUDGEABLE, *unchecked], 0))
    right, failed = dict[int, bool](), 0
    for case in cases:
        outcome = outcomes.get(case.id)
        if case.category == ADVERSARIAL:
            left_out[ADVERSARIAL] += 1
        elif case.gold == UNJUDGEABLE:
            left_out[UNJUDGEABLE] += 1
        elif outcome is None:
            left_out[unchecked[-1] if case.answered or case.failed else NO_RESPONSE] += 1
        elif outcome == UNSCORED:
            left_out[UNSCORED] += 1
        else:
            right[case.id] = is_right(outcome)
            failed += case.failed and not right[case.id]
    graded = not scores.keys().isdisjoint(right)
    return Account(
        checked_by=checker,
        accuracy=Share.of(sum(right.values()), len(right), unscored=left_out[UNSCORED]),
        failed=failed,
        mean_score=fmean(scores.get(pk, each) for pk, each in right.items()) if graded else None,
        left_out=left_out,
    )
