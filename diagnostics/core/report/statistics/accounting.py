"""What became of every question of a trace set, and who checked the responses."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from operator import itemgetter
from statistics import fmean

from annotations.core.records import ADVERSARIAL
from annotations.core.trace import Documented
from diagnostics.core.report.rows import (
    LABELS,
    RIGHT,
    STAGE_OF,
    STAGES,
    UNDETERMINED,
    UNJUDGEABLE,
    UNPLACED,
    UNSCORED,
    WRONG,
    Checker,
    Outcomes,
    ReportCase,
    ReportRun,
    unplaced,
)
from diagnostics.core.report.statistics.comparisons import ENOUGH_SHARED
from diagnostics.core.report.statistics.intervals import Counts, Share, count_rows, row_of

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
        unchecked = self.left_out.get(NO_GOLD, 0) + self.left_out.get(NO_VERDICT, 0)
        return is_a_handful(self.accuracy.total, unchecked)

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

    def standing(case: ReportCase) -> str:
        if case.category == ADVERSARIAL:
            return ADVERSARIAL
        if case.gold == UNJUDGEABLE:
            return UNJUDGEABLE
        if outcome := outcomes.get(case.id):
            return unplaced(outcome)
        return unchecked[-1] if case.answered or case.failed else NO_RESPONSE

    def accuracy(own: Counts[str]) -> Share:
        return Share.among(own.only(UNPLACED.__contains__), RIGHT, unscored=own[UNSCORED])

    found = count_rows((case.dialogue, (case.category, standing(case))) for case in cases)
    every, counted = found.by(itemgetter(1)), (*UNPLACED, UNSCORED)
    rated, categories = every.only(counted.__contains__), {c for c, key in found if key in counted}
    dialogues = sorted(rated.sizes.keys() - {""})
    few = dialogues if len(dialogues) <= min(MOST_DIALOGUES, rated.total() / 2) else []
    checked = [case for case in cases if standing(case) in UNPLACED] if scores else []
    marks = [scores.get(case.id, standing(case) == RIGHT) for case in checked]
    reasons = [ADVERSARIAL, UNJUDGEABLE, *unchecked, *every]
    return Account(
        checked_by=checker,
        accuracy=accuracy(rated),
        dialogues=len(rated.only(UNPLACED.__contains__).sizes.keys() - {""}),
        accuracy_by_category={name: accuracy(row_of(found, name)) for name in sorted(categories)},
        accuracy_by_dialogue={name: accuracy(rated.within(name)) for name in few},
        failed=sum(standing(case) == WRONG for case in cases if case.failed),
        mean_score=fmean(marks) if any(case.id in scores for case in checked) else None,
        left_out={reason: every[reason] for reason in reasons if reason not in UNPLACED},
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
    stages = Counter(map(STAGE_OF.get, labels.elements()))
    return GoldSummary(
        total=labels.total(),
        by_stage={stage: stages[stage] for stage in STAGES},
        by_label={label: labels[label] for label in LABELS},
        adversarial=len(cases) - len(rated),
        cases=len(cases),
        unjudgeable=unjudgeable,
        model_labelled=sum(case.model_labelled and case.judged for case in rated),
        cases_without_gold=without_gold,
    )


def gold_with_failures(cases: Sequence[ReportCase]) -> Outcomes:
    """Nobody labels a failed question, so gold takes as large a part of them as of the rest."""
    gold = {case.id: case.gold for case in cases if case.gold}
    return gold | dict.fromkeys(_in_proportion(cases, gold), UNDETERMINED)


def _in_proportion(cases: Sequence[ReportCase], covered: Container[int]) -> list[int]:
    """The failures to add, so that as large a part of them is covered as of one set's answers."""
    failed = [case.id for case in cases if case.failed]
    answers = [case.id in covered for case in cases if case.answered] if failed else []
    wanted = round(len(failed) * sum(answers) / len(answers)) if answers else 0
    left = [case for case in failed if case not in covered]
    return left[: max(wanted - (len(failed) - len(left)), 0)]


def verdicts_with_failures(
    verdicts: Outcomes, run: ReportRun, cases: Sequence[ReportCase]
) -> Outcomes:
    """A failure is wrong whatever the run said. Nothing is right or wrong without responses."""
    name, ids = cases[0].trace_set, [case.id for case in cases]
    outcomes = {pk: said for pk in ids if (said := verdicts.get(pk))}
    if len(outcomes) < len(ids):
        outcomes |= dict.fromkeys(run.gaps() & set(ids), UNSCORED)
    # No evaluator is given a failure, and a run may cover only a sample of the rest.
    all_failed = all(case.failed for case in cases) and run.trace_set in (None, name)
    outcomes |= dict.fromkeys(ids if all_failed else _in_proportion(cases, outcomes), WRONG)
    if not run.places_faults and run.trace_set == name:
        # What a harness left without a verdict is no random part of its file.
        outcomes = dict.fromkeys(ids, UNSCORED) | outcomes
    traced = run.places_faults and any(case.recorded for case in cases)
    for case in [case for case in cases if not case.answered and case.id in outcomes]:
        if case.failed:
            outcomes[case.id] = UNDETERMINED if traced else WRONG
        elif run.made_here or not run.places_faults:
            del outcomes[case.id]
    return outcomes
