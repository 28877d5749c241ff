"""Trace sets on the questions that they share, and runs on the cases that they share."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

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
)
from diagnostics.core.report.statistics.paired import Paired, compare_paired, holm
from diagnostics.core.report.statistics.scoring import Score, pair_up

CasesByQuestion = Mapping[int, int]
"""One trace set's cases, by a number that is the same for the same question in any set."""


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


def change_between(before: str, after: str) -> Change | None:
    """From two stages. A failure that was not placed cannot be said to have moved."""
    if before == after:
        return None
    if CORRECT in (before, after):
        return Change.FIXED if after == CORRECT else Change.BROKEN
    return None if UNDETERMINED in (before, after) else Change.MOVED


def shared_cases(
    first: CasesByQuestion, second: CasesByQuestion, outcomes: Outcomes
) -> Iterator[tuple[int, int]]:
    for question, case in first.items():
        if case in outcomes and second.get(question) in outcomes:
            yield case, second[question]


def compare_sets(
    sets: Mapping[str, CasesByQuestion], run: str | None, outcomes: Outcomes
) -> list[SetPair]:
    stages = {
        name: {
            question: STAGE_OF[outcomes[case]]
            for question, case in questions.items()
            if case in outcomes
        }
        for name, questions in sets.items()
    }
    pairs = [
        _set_pair(first, second, run, shared)
        for first, second in combinations(sets, 2)
        if (shared := pair_up(stages[first], stages[second]))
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
        RunPair(first=reference, second=name, stage_match=one, failure_stage_match=other)
        for name, one, other in zip(columns, overall, failures, strict=True)
    ]


def _set_pair(
    first: str, second: str, run: str | None, stages: Counter[tuple[str, str]]
) -> SetPair:
    def paired(stage: str) -> Paired:
        table: Counter[tuple[bool, bool]] = Counter()
        for (before, after), count in stages.items():
            table[before == stage, after == stage] += count
        return compare_paired(table)

    unplaced = [UNDETERMINED] * any(UNDETERMINED in pair for pair in stages)
    return SetPair(
        first=first,
        second=second,
        run=run,
        accuracy=paired(CORRECT),
        by_stage={stage: paired(stage) for stage in FAILURE_STAGES + unplaced},
        changes={
            change: sum(count for pair, count in stages.items() if change_between(*pair) is change)
            for change in Change
        },
    )
