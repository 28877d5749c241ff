"""Trace sets on the questions that they share, and runs on the cases that they share."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import combinations

from annotations.core.trace import Value
from diagnostics.core.statistics.cases import (
    CORRECT,
    FAILURE_STAGES,
    STAGE_OF,
    STAGES,
    UNDETERMINED,
    CaseRow,
    Change,
    Outcomes,
    rated_outcomes,
)
from diagnostics.core.statistics.paired import Paired, compare_paired, holm
from diagnostics.core.statistics.scoring import Score

Questions = Mapping[Hashable, int]
"""One trace set's cases, by a key that is the same for the same question in any set."""


class SetPair(Value):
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


class RunPair(Value):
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
    first: Questions, second: Questions, outcomes: Outcomes
) -> Iterator[tuple[int, int]]:
    for question, case in first.items():
        if case in outcomes and second.get(question) in outcomes:
            yield case, second[question]


def compare_sets(
    sets: Mapping[str, Questions], run: str | None, outcomes: Outcomes
) -> list[SetPair]:
    pairs = []
    for first, second in combinations(sets, 2):
        stages = Counter(
            (STAGE_OF[outcomes[one]], STAGE_OF[outcomes[other]])
            for one, other in shared_cases(sets[first], sets[second], outcomes)
        )
        if stages:
            pairs.append(_set_pair(first, second, run, stages))
    adjusted = holm([pair.accuracy for pair in pairs])
    return [
        pair.model_copy(update={"accuracy": accuracy})
        for pair, accuracy in zip(pairs, adjusted, strict=True)
    ]


def compare_runs(
    cases: Sequence[CaseRow], reference: str, runs: Mapping[str, Outcomes]
) -> list[RunPair]:
    """Every other run against the reference."""
    gold = {case.id: STAGE_OF[case.gold] for case in cases if case.judged}
    hits = {
        name: {
            case: STAGE_OF[verdict] == gold[case]
            for case, verdict in rated_outcomes(cases, verdicts).items()
            if case in gold
        }
        for name, verdicts in runs.items()
    }
    ours = hits.pop(reference)

    def tests(stages: Sequence[str]) -> list[Paired]:
        chosen = [case for case in ours if gold[case] in stages]
        tables = (
            Counter((ours[case], theirs[case]) for case in chosen if case in theirs)
            for theirs in hits.values()
        )
        return holm([compare_paired(table) for table in tables])

    return [
        RunPair(first=reference, second=name, stage_match=overall, failure_stage_match=failures)
        for name, overall, failures in zip(hits, tests(STAGES), tests(FAILURE_STAGES), strict=True)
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
