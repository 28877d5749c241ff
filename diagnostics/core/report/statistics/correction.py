"""Which of a set's gold is a random sample, and a run's stage shares as corrected by it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain, product
from math import ceil
from operator import itemgetter
from typing import NamedTuple

from annotations.core.statistics.estimates import Z95, Estimate, wilson_bounds
from annotations.core.trace import Documented
from diagnostics.core.report.rows import (
    FAILURE_STAGES,
    STAGE_OF,
    STAGES,
    UNDETERMINED,
    UNJUDGEABLE,
    UNSCORED,
    NamedCase,
    Outcomes,
    ReportCase,
)
from diagnostics.core.report.statistics.intervals import Counts, Figure, Share, count_rows

Table = Mapping[tuple[bool | None, bool], float]
"""Sampled cases by whether gold, and whether the verdict, name the stage.

Gold is None for a case that counts towards no stage. It still belongs to the sample, because the
unlabelled cases include its like.
"""
Seen = tuple[bool, str, bool, str]
MIN_SAMPLE = 30
MAX_DISPUTED = 0.1
MAX_UNSCORED = 0.02


class PoweredShare:
    """Prediction-powered inference (PPI++) for the share of one stage.

    `others` is the cases outside the sample, and `others_share` how often their verdicts name it.
    """

    def __init__(self, sample: Table, others: int, others_share: float) -> None:
        self.sample, self.others, self.others_share = sample, others, others_share
        self.inflation = 1.0
        """By how much dialogues increase the variance."""
        self.size = sum(sample.values())
        self.judged = sum(count for (gold, _), count in sample.items() if gold is not None)
        self.gold_share = sum(count for (gold, _), count in sample.items() if gold) / self.judged
        self.verdict_share = sum(count for (_, named), count in sample.items() if named) / self.size
        self.weight = self._best_weight()
        shifted = self.gold_share + self.weight * (others_share - self.verdict_share)
        self.value = min(max(shifted, 0.0), 1.0)

    def _best_weight(self) -> float:
        """λ: how far to lean on the verdicts, from not at all to fully."""
        total = self.size + self.others
        named = (self.verdict_share * self.size + self.others_share * self.others) / total
        if not self.others or not 0 < named < 1:
            return 0.0
        spread = named * (1 - named) * total / (total - 1)
        covariance = sum(
            n * self._rectified(gold, named, 0) for (gold, named), n in self.sample.items() if named
        )
        return min(max(covariance / self.size / ((1 + self.size / self.others) * spread), 0), 1)

    def variance(self, weight: float) -> float:
        sampled = sum(n * self._rectified(*cell, weight) ** 2 for cell, n in self.sample.items())
        others = self.others_share * (1 - self.others_share) / max(self.others, 1)
        return sampled / self.size**2 + weight**2 * others

    @property
    def effective_size(self) -> float:
        """The expert-only sample that would be as precise.

        A small sample can miss every error that a judge makes on a rare stage, so the gain is
        measured with one case added to each cell of the table.
        """
        padded = Counter(self.sample)
        padded.update(product((False, True), (False, True)))
        scale = self.size / padded.total()
        table = {cell: count * scale for cell, count in padded.items()}
        wary = PoweredShare(table, self.others, self.others_share)
        return self.judged * max(wary.variance(0) / wary.variance(self.weight), 1)

    def estimate(self) -> Estimate:
        bounds = wilson_bounds(self.value, self.effective_size / self.inflation)
        return Estimate(self.value, *bounds, round(self.judged))

    def influence(self, sampled: bool, gold: bool | None, named: bool) -> float:
        """How far one case moves the estimate."""
        if sampled:
            return self._rectified(gold, named, self.weight) / self.size
        return self.weight * (named - self.others_share) / max(self.others, 1)

    def margin_at(self, size: int, at_last: float) -> float:
        """Half the interval's width if the sample grew to that size, and looked as it does now.

        The inflation grows with the labels in each dialogue, and is `at_last` once all have one.
        """
        inflation = self.inflation + (at_last - self.inflation) * (size - self.size) / self.others
        sample = {cell: count * size / self.size for cell, count in self.sample.items()}
        grown = PoweredShare(sample, round(self.size) + self.others - size, self.others_share)
        low, high = wilson_bounds(self.value, grown.effective_size / inflation)
        return (high - low) / 2

    def _rectified(self, gold: bool | None, named: bool, weight: float) -> float:
        residual = 0.0 if gold is None else (gold - self.gold_share) * self.size / self.judged
        return residual - weight * (named - self.verdict_share)


class Sample:
    """The labelled prefix of the shuffle.

    It ends at the first open case, even one that was only skipped: stepping over the cases that
    people avoid would bias it. A disputed case has been labelled, so it stays in.
    """

    def __init__(self, shuffled: Sequence[ReportCase], unqueued: Collection[str] = ()) -> None:
        unlabelled = {case.category for case in shuffled if not (case.gold or case.failed)}
        self.left_out = tuple(sorted(unlabelled.intersection(unqueued)))
        """Categories that the queue never offers, of which the sample can say nothing."""
        offered = [case for case in shuffled if case.category not in self.left_out]
        self.failed = [case for case in offered if case.failed and not case.gold]
        """Questions without a response. They are known to be wrong, so nobody labels them."""
        self.population = cases = [case for case in offered if case.gold or not case.failed]
        size = next((n for n, c in enumerate(cases) if not (c.gold or c.disputed)), len(cases))
        origins = {case.imported for case in cases if case.gold or case.disputed}
        self.imported_only = origins == {True} and size < len(cases)
        """All gold was imported, and covers only part of the population."""
        self.size = 0 if self.imported_only else size
        self.drawn, self.rest = cases[: self.size], cases[self.size :]
        self.disputed = sum(case.disputed for case in self.drawn)
        self.hand_picked = [case for case in self.rest if case.gold]

    @property
    def is_a_spot_check(self) -> bool:
        """Whether gold is mostly outside the sample, and covers under half of the population."""
        picked = len(self.hand_picked)
        return picked >= max(self.size, 1) and 2 * (picked + self.size) < len(self.population)

    @cached_property
    def caveats(self) -> list[str]:
        """Why figures from all of a set's gold may not hold for the whole set."""
        said = []
        if picked := len(self.hand_picked):
            said.append(
                f"Gold covers {picked + self.size - self.disputed:,} of {len(self.population):,} "
                f"cases and is not a random sample ({picked:,} outside it), so its figures may "
                "not hold for the whole set."
            )
        if disputed := sum(case.disputed for case in self.population):
            said.append(f"Still in dispute, and so missing from gold: {disputed:,}.")
        if self.left_out:
            said.append(f"Categories kept out of the labelling queue: {', '.join(self.left_out)}.")
        return said

    def unlabelled(self, following: int | None = None) -> int:
        return sum(not (case.gold or case.disputed) for case in self.rest[:following])

    def stages(self, verdicts: Outcomes, failed: Sequence[ReportCase] = ()) -> Counts[str]:
        """The population by the run's stage, with the given failures as undetermined."""
        rated = (case for case in self.population if case.gold != UNJUDGEABLE)
        rows = ((case.dialogue, STAGE_OF.get(verdicts.get(case.id, ""))) for case in rated)
        return count_rows(chain(rows, ((case.dialogue, UNDETERMINED) for case in failed)))

    def flaw(self, verdicts: Outcomes) -> str | None:
        """Why it cannot correct the run's shares."""
        total, judged = len(self.population), sum(case.judged for case in self.drawn)
        if not total:
            return "No case of this set has a trace, and is in a category that the experts label."
        if not self.rest:
            return "The experts have labelled every case, so there is nothing to correct."
        if self.imported_only:
            return (
                "The sample is not random: the gold was imported, and covers only part of the set. "
                "Label the set through the queue, whose order is random."
            )
        if judged < MIN_SAMPLE:
            return (
                f"The random sample is too small: it has {judged} of the {MIN_SAMPLE} cases with "
                "gold that an interval needs."
            )
        if self.disputed > MAX_DISPUTED * self.size:
            return (
                f"Of the {self.size:,} sampled cases, {self.disputed:,} are in dispute, and the "
                "others alone are not a random sample. Settle the disputes first."
            )
        # Runs follow the shuffle too, so what one missed is not independent of the sample.
        said = Counter(verdicts.get(case.id) for case in self.population)
        if missing := said[None]:
            return (
                f"The run has no verdict on {missing:,} of the {total:,} cases. "
                "Correction needs a finished run over the whole set."
            )
        if (unscored := said[UNSCORED]) > MAX_UNSCORED * total:
            return f"The run left {unscored:,} of the {total:,} cases unscored. Retry them first."
        return None


class StageShare(Documented):
    raw: Share
    expert_only: Figure
    corrected: Figure
    narrower: float
    """By how much the corrected interval is narrower than the expert-only one."""


class Correction(Documented):
    trace_set: str
    run: str
    population: int
    sample: int
    disputed: int
    """In the sample. The intervals allow for any way in which they could be settled."""
    unjudgeable: int
    outside_sample: int
    unscored: int
    failed: int
    """Beside the population. Every share counts them as wrong, and at no stage."""
    left_out: tuple[str, ...]
    ends_at: NamedCase | None = None
    """The open case that ends the sample, where there is gold beyond it."""
    withheld: str | None
    """Why there are no shares."""
    by_stage: dict[str, StageShare] = {}
    precision: float
    """The wanted half-width of every interval, in percentage points."""
    more_cases: int | None = None
    """To label, in shuffled order, to reach it. Null if only more dialogues would do."""


def correct_shares(
    trace_set: str,
    run: str,
    sample: Sample,
    verdicts: Outcomes,
    precision: float,
    unrecorded: Collection[str] = (),
) -> Correction:
    unscored = sum(verdicts.get(case.id) == UNSCORED for case in sample.population)
    correction = Correction(
        trace_set=trace_set,
        run=run,
        population=len(sample.population),
        sample=sample.size,
        disputed=sample.disputed,
        unjudgeable=sum(case.gold == UNJUDGEABLE for case in sample.drawn),
        outside_sample=len(sample.hand_picked),
        unscored=unscored,
        failed=len(sample.failed),
        left_out=sample.left_out,
        withheld=sample.flaw(verdicts),
        precision=precision,
    )
    if correction.withheld:
        return correction
    raw = sample.stages(verdicts, sample.failed)
    seen = count_rows(
        (c.dialogue, (n < sample.size, c.gold, c.disputed, verdicts[c.id]))
        for n, c in enumerate(sample.population)
    )
    shares, fits = {}, []
    answered = len(sample.population) / (len(sample.population) + len(sample.failed))
    for stage in STAGES:
        disputes = (None, False, True) if sample.disputed else (None,)
        tables = [seen.by(partial(_cell, stage, dispute)) for dispute in disputes]
        powered = [_powered(each) for each in tables]
        corrected = _spanning(powered, answered)
        expert_only = _spanning([_powered(each.only(itemgetter(0))) for each in tables], answered)
        shares[stage] = StageShare(
            raw=Share.among(raw, stage, unscored=unscored).withheld_if(stage in unrecorded),
            expert_only=expert_only,
            corrected=corrected,
            narrower=1 - (corrected.high - corrected.low) / (expert_only.high - expert_only.low),
        )
        fits.append((powered[0], raw.spread(stage.__eq__).inflation))
    more_cases = _cases_needed(sample, fits, precision / 100)
    return correction.model_copy(update={"by_stage": shares, "more_cases": more_cases})


class LabellingNeed(NamedTuple):
    cases: int
    whole_set: bool
    """Not even all of it would give the precision: only more dialogues would."""
    assumed: bool


def labelling_need(
    correction: Correction, sample: Sample, verdicts: Outcomes
) -> LabellingNeed | None:
    """The cases to label for the wanted precision. None where the run says too little to plan by.

    Until the sample can show what the run is worth, this takes the run's shares for the truth, and
    counts on the experts alone.
    """
    more = correction.more_cases
    if correction.withheld:
        stages = sample.stages(verdicts)
        if not any(stages[stage] for stage in FAILURE_STAGES):
            return None
        size = max(MIN_SAMPLE, *(_size_for(stages, each, correction.precision) for each in stages))
        enough = size < len(sample.population)
        more = sample.unlabelled(max(size - sample.size, 0)) if enough else None
    cases = sample.unlabelled() if more is None else more
    return LabellingNeed(cases, more is None, assumed=bool(correction.withheld and cases))


def _size_for(stages: Counts[str], stage: str, precision: float) -> int:
    """The experts' sample for one stage. It is every case where dialogues leave no room."""
    total, share = stages.total(), stages[stage] / stages.total()
    independent = share * (1 - share) * (Z95 / (precision / 100)) ** 2
    room = 1 - independent * (stages.spread(stage.__eq__).inflation - 1) / total
    return ceil(independent / room) if room > 0 else total


def _cell(stage: str, dispute: bool | None, case: Seen) -> tuple[bool, bool | None, bool]:
    """`dispute` is whether to take disputed cases for the stage; None sets them aside."""
    sampled, gold, disputed, verdict = case
    settled = STAGE_OF[gold] == stage if gold in STAGE_OF else None
    return sampled, dispute if disputed else settled, STAGE_OF.get(verdict) == stage


def _powered(cells: Counts[tuple[bool, bool | None, bool]]) -> PoweredShare:
    others = cells.by(lambda cell: None if cell[0] else cell[2])
    sample = cells.by(lambda cell: cell[1:] if cell[0] else None)
    share = PoweredShare(sample, others.total(), others[True] / max(others.total(), 1))
    share.inflation = cells.spread(lambda cell: share.influence(*cell)).inflation
    return share


def _spanning(shares: Sequence[PoweredShare], answered: float) -> Estimate:
    """The first estimate, with an interval that holds them all, as a share of every question."""
    estimates = [share.estimate() for share in shares]
    low, high = min(each.low for each in estimates), max(each.high for each in estimates)
    return Estimate(answered * estimates[0].value, answered * low, answered * high, estimates[0].n)


def _cases_needed(
    sample: Sample, fits: Sequence[tuple[PoweredShare, float]], margin: float
) -> int | None:
    sizes = range(sample.size, len(sample.population))
    more = bisect_left(
        sizes, True, key=lambda size: all(f.margin_at(size, last) <= margin for f, last in fits)
    )
    return sample.unlabelled(more) if more < len(sizes) else None
