"""What became of every question of a trace set, and who checked the responses."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from statistics import fmean

from annotations.core.records import ADVERSARIAL
from annotations.core.trace import Documented
from diagnostics.core.report.statistics.comparisons import ENOUGH_SHARED
from diagnostics.core.report.statistics.dialogues import count_dialogues
from diagnostics.core.report.statistics.intervals import Share, count_rows
from diagnostics.core.report.statistics.rows import (
    LABELS,
    STAGE_OF,
    STAGES,
    UNDETERMINED,
    UNJUDGEABLE,
    UNSCORED,
    WRONG,
    Checker,
    Outcomes,
    ReportCase,
    ReportRun,
    grouped,
    is_right,
)

MOST_DIALOGUES = 100
NO_RESPONSE, NO_VERDICT, NO_GOLD = "without a response", "without a verdict", "without gold"


class Account(Documented):
    """Each case of a set is in `accuracy.total` or in `left_out`, and only once."""

    checked_by: Checker
    accuracy: Share
    """Its interval allows for either outcome of every unscored case."""
    dialogues: int
    """How many the intervals rest on. With fewer than five, they hold for these dialogues only."""
    accuracy_by_category: dict[str, Share]
    accuracy_by_dialogue: dict[str, Share]
    """Empty with over 100 dialogues, or where they average fewer than two questions."""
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
    right, unscored, failed = dict[int, bool](), set[int](), 0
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
            unscored.add(case.id)
        else:
            right[case.id] = is_right(outcome)
            failed += case.failed and not right[case.id]
    graded = not scores.keys().isdisjoint(right)
    rated = [case for case in cases if case.id in right or case.id in unscored]
    dialogues = grouped((case for case in rated if case.dialogue), lambda case: case.dialogue)
    few = sorted(dialogues) if len(dialogues) <= min(MOST_DIALOGUES, len(rated) / 2) else []
    categories = grouped(rated, lambda case: case.category)

    def accuracy(own: Sequence[ReportCase]) -> Share:
        checked = count_rows((case.dialogue, right.get(case.id)) for case in own)
        return Share.among(checked, True, unscored=len(own) - checked.total())

    return Account(
        checked_by=checker,
        accuracy=accuracy(rated),
        dialogues=count_dialogues(case.dialogue for case in cases if case.id in right),
        accuracy_by_category={name: accuracy(categories[name]) for name in sorted(categories)},
        accuracy_by_dialogue={name: accuracy(dialogues[name]) for name in few},
        failed=failed,
        mean_score=fmean(scores.get(pk, each) for pk, each in right.items()) if graded else None,
        left_out=left_out,
    )


class GoldSummary(Documented):
    total: int
    """Without the adversarial and the unjudgeable, which count towards no rate."""
    by_stage: dict[str, int]
    by_label: dict[str, int]
    adversarial: int
    unjudgeable: int
    model_labelled: int
    cases_without_gold: int
    cases: int
    """All of them: `total`, `cases_without_gold`, `adversarial` and `unjudgeable` add up to it."""


def summarise_gold(cases: Sequence[ReportCase]) -> GoldSummary:
    rated = [case for case in cases if case.category != ADVERSARIAL]
    labels = Counter(case.gold for case in rated)
    without_gold, unjudgeable = labels.pop("", 0), labels.pop(UNJUDGEABLE, 0)
    return GoldSummary(
        total=labels.total(),
        by_stage={
            stage: sum(n for label, n in labels.items() if STAGE_OF[label] == stage)
            for stage in STAGES
        },
        by_label={label: labels[label] for label in LABELS},
        adversarial=len(cases) - len(rated),
        cases=len(cases),
        unjudgeable=unjudgeable,
        model_labelled=sum(case.model_labelled and case.judged for case in rated),
        cases_without_gold=without_gold,
    )


def gold_with_failures(sets: Iterable[Sequence[ReportCase]]) -> Outcomes:
    """Nobody labels a failed question, so gold takes as large a part of them as of the rest."""
    outcomes: dict[int, str] = {}
    for cases in sets:
        gold = {case.id: case.gold for case in cases if case.gold}
        outcomes |= gold | dict.fromkeys(_in_proportion(cases, gold), UNDETERMINED)
    return outcomes


def _in_proportion(cases: Sequence[ReportCase], covered: Container[int]) -> list[int]:
    """The failures to add, so that as large a part of them is covered as of one set's answers."""
    failed = [case.id for case in cases if case.failed]
    if not failed:
        return []
    answers = [case.id in covered for case in cases if case.answered]
    wanted = round(len(failed) * sum(answers) / len(answers)) if answers else 0
    left = [case for case in failed if case not in covered]
    return left[: max(wanted - (len(failed) - len(left)), 0)]


def verdicts_with_failures(
    verdicts: Outcomes, run: ReportRun, cases: Sequence[ReportCase]
) -> Outcomes:
    """A failure is wrong whatever the run said. Nothing is right or wrong without responses."""
    outcomes = dict(verdicts) | dict.fromkeys(run.gaps(), UNSCORED)
    for name in {case.trace_set for case in cases if case.failed}:
        # No evaluator is given a failure, and a run may cover only a sample of the rest.
        own = [case for case in cases if case.trace_set == name]
        outcomes |= dict.fromkeys(_in_proportion(own, outcomes), WRONG)
        if all(case.failed for case in own) and (run.trace_set or name) == name:
            outcomes |= {case.id: WRONG for case in own}
    traced = {case.trace_set for case in cases if case.recorded and run.places_faults}
    for case in cases:
        if not run.places_faults and run.trace_set == case.trace_set:
            # What a harness left without a verdict is no random part of its file.
            outcomes.setdefault(case.id, UNSCORED)
        if case.answered or case.id not in outcomes:
            continue
        if case.failed:
            outcomes[case.id] = UNDETERMINED if case.trace_set in traced else WRONG
        elif run.made_here or not run.places_faults:
            del outcomes[case.id]
    return outcomes
