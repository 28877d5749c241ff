"""Two sets of traces on one checker, and whether the second may replace the first."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import sqrt
from statistics import fmean

from annotations.core.errors import Refused
from annotations.core.records import ADVERSARIAL
from annotations.core.same_question import SAMPLES, number_questions
from annotations.core.statistics.estimates import sign_test
from diagnostics.analysis.cases import TracedCase, TracedSet
from diagnostics.core.evaluators.tracer import trace_fault
from diagnostics.core.report.layout import Measure, Unit, counted, listing, sentences
from diagnostics.core.report.rows import UNSCORED, is_right
from diagnostics.core.report.statistics.intervals import (
    SIGNIFICANCE,
    Counts,
    Paired,
    compare_paired,
    count_rows,
    detectable,
    regressed,
    student_p,
)

BEFORE, AFTER = SIDES = ("before", "after")
FEWEST_SHARED = 0.1
"""Of the smaller file's questions."""
MOST_LOST = 0.02
BROKEN_BY_CHANCE = 0.02
"""Two-sided, so it adds at most 1% to the false alarms."""

Pair = tuple[TracedCase, TracedCase]
RightInEach = Counts[tuple[bool, bool]]


class Gate:
    """It changes the verdicts of both sets to those that are compared."""

    def __init__(self, before: TracedSet, after: TracedSet, *, only_shared: bool = False) -> None:
        self.before, self.after, self._only_shared = before, after, only_shared
        self.places = _pair_questions(before, after)
        self.pairs = [(before.cases[old], after.cases[new]) for old, new in self.places]
        self.only_before = len(before.cases) - len(self.pairs)
        self.only_after = len(after.cases) - len(self.pairs)
        answered = any(case.answered for case in after.cases)
        self._only_errors = not answered and any(case.error for case in after.cases)
        self._lost_its_judge = bool(before.judged and not after.judged)
        same = _right_in_each(filter(_same_response, self.pairs))
        self._flipped = same[True, False], same[False, True]
        self.verdicts_differed = sum(self._flipped)
        self._one_judge = bool(before.judged) != bool(after.judged)
        if self._one_judge:
            (before if before.judged else after).forget_harness()
        self.newly_failed = sum(old.answered and not new.answered for old, new in self.pairs)
        self.newly_unscored = sum(
            _scored(old) and new.answered and not _scored(new) and not _is_no_worse(old, new)
            for old, new in self.pairs
        )
        for old, new in filter(_same_response, self.pairs):
            _give_one_verdict(*((old, new) if _scored(old) else (new, old)))
        self._responses_changed = not all(map(_same_response, self.pairs))
        self.scored = [pair for pair in self.pairs if all(map(_scored, pair))]
        self.unscored = len(self.places) - len(self.scored)

        answers = _right_in_each(pair for pair in self.scored if pair[0].category != ADVERSARIAL)
        traps = _right_in_each(pair for pair in self.scored if pair[0].category == ADVERSARIAL)
        self.accuracy, self.abstentions, self._overall = three_tests(answers, traps)
        self.broken_dialogues = broken_dialogues(answers or traps)
        worse = ((new.key, _how_worse(old, new)) for old, new in self.pairs if new.is_complaint)
        self.worse_complaints = {key: how for key, how in worse if how}
        self.regressed, self.doubts = bool(self._regression()), list(self._doubts())

    def verdict(self) -> str:
        if said := self._regression():
            return sentences(said, *self.doubts)
        if self.doubts:
            return sentences("It cannot be told whether accuracy fell.", *self.doubts)
        if not self._responses_changed:
            return "No response changed."
        if all(new.is_complaint for _, new in self.pairs):
            by_facts = f"For {self.unscored:,} with an unscored response, that rests on the facts."
            return sentences("No complaint got worse.", by_facts if self.unscored else "")
        accuracy = self.accuracy if self.accuracy.first.total else self._overall
        if accuracy.only_second > accuracy.only_first and (accuracy.p or 0) < SIGNIFICANCE:
            return f"Improved: accuracy changed by {in_points(accuracy)}."
        least = detectable(accuracy)
        found = (
            f"a change of about {100 * least:.1f} points or more" if least else "no change at all"
        )
        return (
            f"Accuracy changed by {in_points(accuracy)}. The sample is too small to tell that from "
            f"chance: it could have detected {found}."
        )

    def _regression(self) -> str:
        """Blank if nothing got worse."""
        if worse := [f"{key} {how}" for key, how in self.worse_complaints.items()]:
            return f"Regressed: complaint {'; '.join(worse[:10])}."
        tested = {
            "accuracy": self.accuracy,
            "the share of right abstentions": self.abstentions,
            "accuracy with the abstentions": self._overall,
        }
        for name, change in tested.items():
            if regressed(change):
                return f"Regressed: {name} changed by {in_points(change)}."
        if broken := self.broken_dialogues:
            return f"Regressed: many right answers are lost in dialogue {listing(broken)}."
        return "Regressed." if self._only_errors else ""

    def caveats(self) -> Iterator[str]:
        if self._one_judge:
            yield "Only one side has its harness's verdicts, so the tracer checks both."
        elif self.verdicts_differed:
            start = "" if self._responses_changed else "No response changed, only the verdicts. "
            yield (
                f"{start}{counted(self.verdicts_differed, 'verdict')} differed on the same "
                "response. Both sides now have the earlier one."
            )
        scores = ((old.score, new.score) for old, new in self.scored)
        if graded := [(old, new) for old, new in scores if old is not None and new is not None]:
            old, new = map(fmean, zip(*graded, strict=True))
            yield f"The mean score went from {old:.3f} to {new:.3f}; 0.5 or more counts as right."

    def _doubts(self) -> Iterator[str]:
        missing = 0 if self._only_shared else self.only_before
        asked = len(self.places) + missing
        lost = {
            "missing": missing,
            "newly failed": self.newly_failed,
            "newly unscored": self.newly_unscored,
        }
        open_pairs = [pair for pair in self.pairs if not _is_no_worse(*pair)]
        maybe_broken = sum(
            not (_same_response((old, new)) or _scored(old) or is_right(new.outcome))
            for old, new in open_pairs
        )
        if self._only_errors:
            yield f"The system failed on every question of {self.after.name}."
        elif sum(lost.values()) > MOST_LOST * asked:
            causes = listing([f"{count:,} {cause}" for cause, count in lost.items() if count])
            advice = " To leave out the missing ones, add --only shared." if missing else ""
            yield (
                f"Of the {counted(asked, 'question')} in {self.before.name}, {self.after.name} has "
                f"{causes}, which is more than {MOST_LOST:.0%}.{advice}"
            )
        elif not self.scored and len(open_pairs) == len(self.pairs):
            yield "No question is scored in both files."
        elif maybe_broken > MOST_LOST * asked:
            yield f"{maybe_broken:,} of {asked:,} responses were unscored, and may now be worse."
        stricter = sign_test(*self._flipped) < SIGNIFICANCE
        if self._responses_changed and not self._one_judge and stricter:
            yield "One judge is stricter than the other. Score both files with the same judge."
        if self._lost_its_judge and not self._only_errors:
            yield (
                f"{self.after.name} has none of the judge's verdicts that {self.before.name} has. "
                'Add --field "before:judged_correct=" to accept word matching for both.'
            )


def in_points(change: Paired) -> str:
    difference = Measure(change.difference, Unit.POINTS)
    return f"{difference.text} points ({difference.interval})"


def three_tests(answers: RightInEach, traps: RightInEach) -> list[Paired]:
    """Of each and of both: a gain in abstentions must not pay for lost answers, nor the reverse.

    Only a fall counts, so a test errs 2.5% of the time. With p doubled, three err 3.75% at most.
    """
    tests = list(map(compare_paired, (answers, traps, answers.joined(traps))))
    if not (answers and traps):
        return tests
    return [each.model_copy(update={"adjusted_p": min(2 * (each.p or 0), 1)}) for each in tests]


def broken_dialogues(pairs: RightInEach) -> list[str]:
    """A test over dialogues takes a loss in one or two for chance, however large it is."""
    cells = (True, True), (True, False), (False, True), (False, False)
    kept, lost, gained, wrong = (Counter(pairs.by_dialogue.get(cell, {})) for cell in cells)
    sizes = kept + lost + gained + wrong
    falls = {name: (lost[name] - gained[name]) / size for name, size in sizes.items()}
    one_way = lost.total() >= 10 * gained.total()
    broken = [
        name
        for name in sorted(sizes)
        if name and not name.startswith(SAMPLES)
        if (4 if one_way else 2) * (lost[name] - gained[name]) >= kept[name] + lost[name]
        and sign_test(lost[name], gained[name]) * len(sizes) < BROKEN_BY_CHANCE
    ]
    # Chance is measured by the rises alone, or smaller losses elsewhere would hide a large one.
    others = [2 * min(falls[name], 0) ** 2 for name in falls.keys() - broken]
    third_lost = 3 * (lost.total() - gained.total()) >= kept.total() + lost.total()
    if third_lost or not (broken and any(others)):
        return broken
    t = sum(falls[name] for name in broken) / sqrt(len(broken) * fmean(others))
    return broken if student_p(t, len(others)) * len(sizes) < BROKEN_BY_CHANCE else []


def _how_worse(old: TracedCase, new: TracedCase) -> str:
    """A complaint is a test of its own. A handful could never show a significant fall."""
    if is_right(old.outcome) and _scored(new) and not is_right(new.outcome):
        return "was right, and is now wrong"
    lost = old.fate.retrieved and new.fate.retrieved is False
    return "no longer retrieves what it needs" if lost else ""


def _is_no_worse(old: TracedCase, new: TracedCase) -> bool:
    """Words often cannot check a complaint's response, and then its facts decide."""
    if not new.is_complaint or is_right(old.outcome):
        return False
    followed = None not in (old.fate.retrieved, new.fate.retrieved)
    return _scored(old) or is_right(new.outcome) or (followed and not _scored(new))


def _pair_questions(before: TracedSet, after: TracedSet) -> list[tuple[int, int]]:
    """The places of each shared question in the two sets."""
    numbered = number_questions(
        (side, case.question, case.reference_answer, case.key, place)
        for side, own in zip(SIDES, (before, after), strict=True)
        for place, case in enumerate(own.cases)
    )
    old, new = numbered[BEFORE], numbered[AFTER]
    places = [(old[question], new[question]) for question in old if question in new]
    # The row of a crash often holds nothing but the question's key.
    left = {before.cases[old[question]].key: old[question] for question in old.keys() - new.keys()}
    for place in sorted(new[question] for question in new.keys() - old.keys()):
        if not (case := after.cases[place]).answered and case.key in left:
            places.append((left.pop(case.key), place))
    if len(places) < FEWEST_SHARED * min(len(old), len(new)):
        raise Refused(
            f"{before.name} and {after.name} share {len(places):,} of their {len(old):,} and "
            f"{len(new):,} questions, which is too few to compare. Questions are paired by their "
            "words and their reference answer."
        )
    return sorted(places)


def _right_in_each(pairs: Iterable[Pair]) -> RightInEach:
    both = (pair for pair in pairs if all(map(_scored, pair)))
    return count_rows(
        (a.dialogue or b.dialogue, (is_right(a.outcome), is_right(b.outcome))) for a, b in both
    )


def _give_one_verdict(model: TracedCase, case: TracedCase) -> None:
    right = is_right(model.outcome)
    if _scored(model) and not (_scored(case) and is_right(case.outcome) == right):
        case.diagnosis = trace_fault(case.record, right)


def _same_response(pair: Pair) -> bool:
    return pair[0].response.split() == pair[1].response.split()


def _scored(case: TracedCase) -> bool:
    return case.outcome != UNSCORED
