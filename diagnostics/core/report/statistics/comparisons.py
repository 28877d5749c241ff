"""Trace sets on the questions that they share, and runs on the cases that they share."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import combinations, repeat
from math import inf, sqrt
from operator import itemgetter
from statistics import fmean, stdev
from typing import Literal

from pydantic import Field

from annotations.core.statistics.estimates import Estimate, Statistic
from annotations.core.trace import Documented
from diagnostics.core.report.rows import (
    CORRECT,
    FAILURE_STAGES,
    STAGE_OF,
    STAGES,
    UNDETERMINED,
    UNJUDGEABLE,
    UNSCORED,
    Change,
    Outcomes,
    ReportCase,
    Said,
    differ_in_stage,
    is_right,
    with_undetermined,
)
from diagnostics.core.report.statistics.intervals import (
    NOT_RECORDED,
    SIGNIFICANCE,
    Counts,
    Figure,
    Paired,
    Share,
    compare_paired,
    count_rows,
    holm,
    on_both_sides,
    student_p,
    unpaired_difference,
)
from diagnostics.core.report.statistics.scoring import Pairs, Score, stage_pairs

EXPERT_MARGIN = 0.2
FEWEST_CASES = 30
FEWEST_ANNOTATORS = 3
PASS_MARK = 0.5
ENOUGH_SHARED = 30


class StandIn(Documented):
    """The alternative annotator test, by stage. With under three annotators it has no figures."""

    annotators: int
    """Those with 30 blind labels on cases that the run scored and somebody else labelled.

    Where fewer than three people have 30 labels of any kind, it is their number.
    """
    winning_rate: float | None = None
    advantage: float | None = None

    def sentence(self, run: str) -> str:
        if self.winning_rate is None:
            most = f"at most {self.annotators}" if self.annotators else "none"
            return (
                f"The alternative annotator test cannot be given for run {run}: it needs "
                f"{FEWEST_ANNOTATORS} annotators with blind labels on {FEWEST_CASES} scored cases "
                f"that somebody else labelled too, and has {most}."
            )
        result = "can" if self.winning_rate >= PASS_MARK else "cannot be trusted to"
        return (
            f"Run {run} {result} stand in for an annotator, by the alternative annotator test on "
            f"the stages of blind labels (Calderon, Reichart and Dror, 2025; ε = {EXPERT_MARGIN}). "
            f"Its winning rate over {self.annotators} annotators is {self.winning_rate:.2f}, where "
            f"{PASS_MARK} passes, and its advantage probability is {self.advantage:.2f}."
        )


def stand_in(cases: Iterable[tuple[Said, str]], margin: float = EXPERT_MARGIN) -> StandIn:
    """The alternative annotator test of Calderon, Reichart and Dror (arXiv 2501.10970).

    Each case has its annotators' labels, and then the evaluator's.
    """
    leads: defaultdict[int, list[int]] = defaultdict(list)
    for (given, said), alike in Counter(cases).items():
        every = [own for _, own in given]
        for annotator, own in given if len(given) > 1 else ():
            ours, theirs = every.count(own) - 1, every.count(said) - (own == said)
            leads[annotator] += [(ours > theirs) - (ours < theirs)] * alike
    tested = [own for own in leads.values() if len(own) >= FEWEST_CASES]
    if (count := len(tested)) < FEWEST_ANNOTATORS:
        return StandIn(annotators=count)
    # Benjamini and Yekutieli's correction.
    step = SIGNIFICANCE / count / sum(1 / rank for rank in range(1, count + 1))
    ranked = enumerate(sorted(_p_below(own, margin) for own in tested), 1)
    won = max((rank for rank, p in ranked if p <= rank * step), default=0)
    advantage = fmean(fmean(lead <= 0 for lead in own) for own in tested)
    return StandIn(annotators=count, winning_rate=won / count, advantage=advantage)


def _p_below(leads: Sequence[int], margin: float) -> float:
    """Of the one-sided t-test of whether an annotator's mean lead is below the margin."""
    gap, error = fmean(leads) - margin, stdev(leads) / sqrt(len(leads))
    tail = student_p(gap / error, len(leads) - 1) / 2 if error else 0
    return tail if gap < 0 else 1 - tail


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
    stand_in: StandIn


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
    corrected: tuple[Figure, Figure] | None = Field(None, exclude=True)
    pair: SetPair | None = Field(exclude=True)
    """The best that the two have, even beside corrected shares, which pair no cases."""


def change_between(before: str, after: str) -> Change | None:
    """From two outcomes. A failure that was not placed cannot be said to have moved."""
    if is_right(before) != is_right(after):
        return Change.FIXED if is_right(after) else Change.BROKEN
    return Change.MOVED if differ_in_stage(STAGE_OF.get(before), STAGE_OF.get(after)) else None


def compare_sets(
    sets: Mapping[str, Mapping[int, ReportCase]],
    run: str | None,
    outcomes: Outcomes,
    baseline: str | None,
    unseen: Mapping[str, Sequence[str]],
) -> list[SetPair]:
    """Every pair of sets, or each against the baseline. A set's cases are by question."""
    answered = {
        name: {asked: outcomes[case.id] for asked, case in own.items() if case.id in outcomes}
        for name, own in sets.items()
    }
    dialogues = {name: [sets[name][q].dialogue for q in own] for name, own in answered.items()}

    def shared(first: str, second: str) -> Pairs:
        # Many sets make thousands of pairs, hence `zip` and `map` in the place of a loop.
        ours, theirs = answered.get(first, {}), answered[second]
        both = zip(ours.values(), map(theirs.get, ours, repeat("")), strict=True)
        return count_rows(zip(dialogues.get(first, ()), both, strict=True)).only(all)

    others = [(baseline, name) for name in sets if name != baseline] if baseline else []
    pairs = [
        _set_pair(first, second, run, both, {*unseen.get(first, ()), *unseen.get(second, ())})
        for first, second in others or combinations(sets, 2)
        if (both := shared(first, second))
    ]
    adjusted = holm([pair.accuracy for pair in pairs])
    return [pair.model_copy(update={"accuracy": adjusted[n]}) for n, pair in enumerate(pairs)]


def compare_runs(
    cases: Sequence[ReportCase], reference: str, runs: Mapping[str, Outcomes]
) -> list[RunPair]:
    """Every other run against the reference, on the cases that both scored."""
    ours = runs[reference]
    tables = {
        name: count_rows(
            (case.dialogue, (case.gold, ours[case.id], theirs[case.id]))
            for case in cases
            if case.id in ours and case.id in theirs
        ).only(lambda key: UNJUDGEABLE not in key and UNSCORED not in key)
        for name, theirs in runs.items()
        if name != reference
    }

    def stage_matches(stages: Sequence[str]) -> list[Paired]:
        def matched(outcomes: tuple[str, str, str]) -> tuple[bool, bool] | None:
            gold, first, second = map(STAGE_OF.get, outcomes)
            return (first == gold, second == gold) if first and second and gold in stages else None

        return holm([compare_paired(table.by(matched)) for table in tables.values()])

    overall, failures = stage_matches(STAGES), stage_matches(FAILURE_STAGES)
    return [
        RunPair(
            first=reference,
            second=name,
            stage_match=overall[place],
            failure_stage_match=failures[place],
            disagree=Share.among(table.by(lambda key: is_right(key[1]) != is_right(key[2])), True),
        )
        for place, (name, table) in enumerate(tables.items())
    ]


def _set_pair(first: str, second: str, run: str | None, pairs: Pairs, unseen: set[str]) -> SetPair:
    stages, changes = stage_pairs(pairs), pairs.by(lambda pair: change_between(*pair))
    before, after = stages.by(itemgetter(0)), stages.by(itemgetter(1))

    def paired(stage: str) -> Paired:
        if stage in unseen:
            return compare_paired(Counts({})).model_copy(update={"difference": NOT_RECORDED})
        may_belong = (
            (0, 0) if stage == UNDETERMINED else (before[UNDETERMINED], after[UNDETERMINED])
        )
        return compare_paired(on_both_sides(stages, lambda each: each == stage), may_belong)

    return SetPair(
        first=first,
        second=second,
        run=run,
        accuracy=compare_paired(on_both_sides(pairs, is_right)),
        by_stage={key: paired(key) for key in with_undetermined(FAILURE_STAGES, {*before, *after})},
        changes={change: changes[change] for change in Change},
    )


def best_comparison(
    baseline: str,
    name: str,
    shares: Mapping[str, Mapping[str, Statistic]],
    pairs: Sequence[SetPair],
    spot_checked: bool = False,
) -> Comparison | None:
    """`shares` has the sets' corrected shares, and `pairs` the pairs of these two."""
    # Gold on a handful of shared questions, or on hand-picked ones, says less than a run on many.
    enough = inf if spot_checked else ENOUGH_SHARED
    best = max(pairs, key=lambda p: (min(p.accuracy.first.total, enough), not p.run), default=None)
    compared = partial(Comparison, baseline=baseline, trace_set=name, pair=best)
    if (ours := shares.get(baseline)) and (theirs := shares.get(name)):
        gaps = {stage: unpaired_difference(ours[stage], theirs[stage]) for stage in STAGES}
        gap, sides = gaps.pop(CORRECT), (ours[CORRECT], theirs[CORRECT])
        clear = isinstance(gap, Estimate) and not gap.low <= 0 <= gap.high
        return compared(
            evidence="corrected", accuracy=gap, by_stage=gaps, corrected=sides, clear=clear
        )
    if best is None:
        return None
    return compared(
        evidence="run" if best.run else "gold",
        accuracy=best.accuracy.difference,
        by_stage={stage: each.difference for stage, each in best.by_stage.items()},
        clear=(best.accuracy.adjusted_p or 0) < SIGNIFICANCE,
    )
