"""Trace sets on the questions that they share, and runs on the cases that they share."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from math import hypot
from typing import Literal

from annotations.core.statistics.estimates import Estimate, Statistic, Undefined
from annotations.core.trace import Documented
from diagnostics.core.report.statistics.cases import (
    CORRECT,
    FAILURE_STAGES,
    STAGE_OF,
    STAGES,
    UNDETERMINED,
    UNSCORED,
    Change,
    Outcomes,
    is_right,
)
from diagnostics.core.report.statistics.paired import SIGNIFICANCE, Paired, compare_paired, holm
from diagnostics.core.report.statistics.scoring import Score, pair_up
from diagnostics.core.report.statistics.shares import MOST_UNKNOWN, NOT_RECORDED, Figure, Share

CasesByQuestion = Mapping[int, int]
"""One trace set's cases, by a number that is the same for the same question in any set."""

ENOUGH_SHARED = 30


class SetPair(Documented):
    first: str
    second: str
    run: str | None
    """The run that both sides rest on, or null for gold."""
    accuracy: Paired
    by_stage: dict[str, Paired]
    changes: dict[Change, int]


class RunEntry(Score):
    """A run on all its own cases that have gold."""

    name: str
    verdicts: int
    calls: int | None
    """Null for imported verdicts."""
    cost: float | None


class RunPair(Documented):
    first: str
    second: str
    stage_match: Paired
    failure_stage_match: Paired
    disagree: Share
    """Of the cases that both scored, with or without gold, those that only one calls right."""


class Comparison(Documented):
    baseline: str
    trace_set: str
    evidence: Literal["corrected", "gold", "run"]
    accuracy: Figure
    """The set's less the baseline's, as are the stages."""
    by_stage: dict[str, Figure]
    clear: bool
    """The adjusted paired test finds a difference in accuracy, or the corrected interval does."""


def change_between(before: str, after: str) -> Change | None:
    """From two outcomes. A failure that was not placed cannot be said to have moved."""
    if is_right(before) != is_right(after):
        return Change.FIXED if is_right(after) else Change.BROKEN
    stages = {STAGE_OF.get(before), STAGE_OF.get(after)}
    return Change.MOVED if len(stages) == 2 and stages <= set(FAILURE_STAGES) else None


def shared_cases(
    first: CasesByQuestion, second: CasesByQuestion, outcomes: Outcomes
) -> Iterator[tuple[int, int]]:
    for question, case in first.items():
        if case in outcomes and second.get(question) in outcomes:
            yield case, second[question]


def compare_sets(
    sets: Mapping[str, CasesByQuestion],
    run: str | None,
    outcomes: Outcomes,
    *,
    baseline: str | None = None,
    unrecorded: Mapping[str, Sequence[str]] | None = None,
) -> list[SetPair]:
    """Every pair of sets, or each against the baseline."""
    answered = {
        name: {question: outcomes[case] for question, case in questions.items() if case in outcomes}
        for name, questions in sets.items()
    }
    others = [(baseline, name) for name in sets if name != baseline] if baseline else []
    unseen = unrecorded or {}
    pairs = [
        _set_pair(first, second, run, shared, {*unseen.get(first, ()), *unseen.get(second, ())})
        for first, second in others or combinations(sets, 2)
        if (shared := pair_up(answered.get(first, {}), answered[second]))
    ]
    adjusted = holm([pair.accuracy for pair in pairs])
    return [
        pair.model_copy(update={"accuracy": accuracy})
        for pair, accuracy in zip(pairs, adjusted, strict=True)
    ]


def compare_runs(gold: Outcomes, reference: str, runs: Mapping[str, Outcomes]) -> list[RunPair]:
    """Every other run against the reference."""
    columns = {
        name: list(map(STAGE_OF.get, (verdicts.get(case, UNSCORED) for case in gold)))
        for name, verdicts in runs.items()
    }
    truths, references = [STAGE_OF[label] for label in gold.values()], columns.pop(reference)
    tables = [Counter(zip(truths, references, each, strict=True)) for each in columns.values()]

    def test(table: Counter[tuple[str, str | None, str | None]], stages: Sequence[str]) -> Paired:
        hits: Counter[tuple[bool, bool]] = Counter()
        for (truth, ours, theirs), count in table.items():
            if ours and theirs and truth in stages:
                hits[ours == truth, theirs == truth] += count
        return compare_paired(hits)

    overall = holm([test(table, STAGES) for table in tables])
    failures = holm([test(table, FAILURE_STAGES) for table in tables])
    return [
        RunPair(
            first=reference,
            second=name,
            stage_match=one,
            failure_stage_match=other,
            disagree=_disagreement(runs[reference], runs[name]),
        )
        for name, one, other in zip(columns, overall, failures, strict=True)
    ]


def _disagreement(first: Outcomes, second: Outcomes) -> Share:
    pairs = {pair: n for pair, n in pair_up(first, second).items() if UNSCORED not in pair}
    differing = sum(n for (one, other), n in pairs.items() if is_right(one) != is_right(other))
    return Share.of(differing, sum(pairs.values()))


def _set_pair(
    first: str, second: str, run: str | None, outcomes: Counter[tuple[str, str]], unseen: set[str]
) -> SetPair:
    right: Counter[tuple[bool, bool]] = Counter()
    stages: Counter[tuple[str, str]] = Counter()
    changes: Counter[Change | None] = Counter()
    for (before, after), count in outcomes.items():
        right[is_right(before), is_right(after)] += count
        changes[change_between(before, after)] += count
        if before in STAGE_OF and after in STAGE_OF:
            stages[STAGE_OF[before], STAGE_OF[after]] += count

    def paired(stage: str) -> Paired:
        table: Counter[tuple[bool, bool]] = Counter()
        for (before, after), count in stages.items():
            table[before == stage, after == stage] += count
        if stage in unseen:
            return compare_paired({}).model_copy(update={"difference": NOT_RECORDED})
        return (
            compare_paired(table)
            if stage == UNDETERMINED
            else _widened(compare_paired(table), stages)
        )

    extra = [UNDETERMINED] * any(UNDETERMINED in pair for pair in stages)
    return SetPair(
        first=first,
        second=second,
        run=run,
        accuracy=compare_paired(right),
        by_stage={stage: paired(stage) for stage in FAILURE_STAGES + extra},
        changes={change: changes[change] for change in Change},
    )


def _widened(change: Paired, stages: Counter[tuple[str, str]]) -> Paired:
    """The change at a stage, allowing for the undetermined cases of each side to belong to it."""
    first = sum(count for (before, _), count in stages.items() if before == UNDETERMINED)
    second = sum(count for (_, after), count in stages.items() if after == UNDETERMINED)
    if not (isinstance(gap := change.difference, Estimate) and (first or second)):
        return change
    low, high = max(gap.low - first / gap.n, -1.0), min(gap.high + second / gap.n, 1.0)
    widened = {
        "first": Share.of(change.first.count, gap.n, undetermined=first),
        "second": Share.of(change.second.count, gap.n, undetermined=second),
        "difference": replace(gap, low=low, high=high),
        "p": None if max(first, second) > MOST_UNKNOWN * gap.n else change.p,
    }
    return change.model_copy(update=widened)


def best_comparison(
    baseline: str,
    name: str,
    shares: Mapping[str, Mapping[str, Statistic]],
    pairs: Sequence[SetPair],
) -> Comparison | None:
    """`shares` has the sets' corrected shares, and `pairs` the pairs of these two."""
    if baseline in shares and name in shares:
        gaps = {
            stage: _difference(shares[baseline][stage], shares[name][stage]) for stage in STAGES
        }
        gap = gaps.pop(CORRECT)
        return Comparison(
            baseline=baseline,
            trace_set=name,
            evidence="corrected",
            accuracy=gap,
            by_stage=gaps,
            clear=isinstance(gap, Estimate) and not gap.low <= 0 <= gap.high,
        )
    # Gold on a handful of shared questions says less than a run on many.
    best = max(
        pairs,
        key=lambda pair: (min(pair.accuracy.first.total, ENOUGH_SHARED), not pair.run),
        default=None,
    )
    if best is None:
        return None
    return Comparison(
        baseline=baseline,
        trace_set=name,
        evidence="run" if best.run else "gold",
        accuracy=best.accuracy.difference,
        by_stage={stage: each.difference for stage, each in best.by_stage.items()},
        clear=(best.accuracy.adjusted_p or 0) < SIGNIFICANCE,
    )


def _difference(first: Statistic, second: Statistic) -> Statistic:
    """By Newcombe's square-and-add. Taking the sets as independent errs on the wide side."""
    if not (isinstance(first, Estimate) and isinstance(second, Estimate)):
        return Undefined("no corrected share")
    gap = second.value - first.value
    down = hypot(second.value - second.low, first.high - first.value)
    up = hypot(second.high - second.value, first.value - first.low)
    return Estimate(gap, max(gap - down, -1), min(gap + up, 1), first.n + second.n)
