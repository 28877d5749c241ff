"""The alternative annotator test of Calderon, Reichart and Dror (arXiv 2501.10970)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import fmean, stdev

from annotations.core.trace import Documented
from diagnostics.core.report.statistics.intervals import SIGNIFICANCE, student_p

EXPERT_MARGIN = 0.2
FEWEST_CASES = 30
FEWEST_ANNOTATORS = 3
PASS_MARK = 0.5


class StandIn(Documented):
    """The alternative annotator test, by stage. With under three annotators it has no figures."""

    annotators: int
    """Those with 30 blind labels on cases that the run scored and somebody else labelled."""
    winning_rate: float | None = None
    advantage: float | None = None

    def sentence(self, run: str) -> str:
        if self.winning_rate is None:
            return (
                f"The alternative annotator test cannot be given for run {run}: it needs "
                f"{FEWEST_ANNOTATORS} annotators with blind labels on {FEWEST_CASES} scored cases "
                f"that somebody else labelled too, and has {self.annotators}."
            )
        result = "can" if self.winning_rate >= PASS_MARK else "cannot be trusted to"
        return (
            f"Run {run} {result} stand in for an annotator, by the alternative annotator test on "
            f"the stages of blind labels (Calderon, Reichart and Dror, 2025; ε = {EXPERT_MARGIN}). "
            f"Its winning rate over {self.annotators} annotators is {self.winning_rate:.2f}, where "
            f"{PASS_MARK} passes, and its advantage probability is {self.advantage:.2f}."
        )


def stand_in(
    labels: Mapping[int, Mapping[int, str]], said: Mapping[int, str], margin: float = EXPERT_MARGIN
) -> StandIn:
    """`labels` is by case and then annotator, and `said` has the evaluator's label by case."""
    leads: defaultdict[int, list[int]] = defaultdict(list)
    for case, given in labels.items():
        if case in said and len(given) > 1:
            every = list(given.values())
            for annotator, own in given.items():
                ours, theirs = every.count(own) - 1, every.count(said[case]) - (own == said[case])
                leads[annotator].append((ours > theirs) - (ours < theirs))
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
