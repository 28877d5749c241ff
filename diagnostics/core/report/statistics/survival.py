"""How often the needed facts were stored, kept and retrieved, whatever the response was."""

from collections.abc import Mapping, Sequence

from annotations.core.trace import Documented
from diagnostics.core.diagnosis import FactSurvival
from diagnostics.core.report.statistics.cases import STAGE_OF, STAGES, ReportCase
from diagnostics.core.report.statistics.shares import Share

STEPS = ("stored", "kept", "retrieved")
RANKS = (1, 3, 5, 10)


class Reach(Documented):
    """Of the questions whose trace records the step, those with every followed fact there."""

    stored: Share
    kept: Share
    retrieved: Share


class Survival(Reach):
    """By the tracer's word matching."""

    recall_at: dict[str, Share]
    """Without a rate where no question retrieved that many memories."""
    followed: int
    """Questions with at least one fact that words can follow."""
    left_out: int
    """The other questions."""
    untraced: int
    """Those of them that have no trace."""
    unfollowed_facts: int
    by_gold: dict[str, Reach]
    """The same among the questions that gold puts at each stage."""


def survival_of(cases: Sequence[ReportCase], fates: Mapping[int, FactSurvival]) -> Survival:
    own = [(case, fates[case.id]) for case in cases if case.id in fates]
    followed = [fate for _, fate in own if fate.followed]
    ranks = [fate.rank if fate.retrieved else 0 for fate in followed if fate.rank is not None]
    by_gold = {
        stage: [fate for case, fate in own if fate.followed and STAGE_OF.get(case.gold) == stage]
        for stage in STAGES
    }
    recall = {k: Share.of(sum(0 < (n or 0) <= k for n in ranks), len(ranks)) for k in RANKS}
    depth = max((fate.hits for _, fate in own), default=0)
    return Survival(
        **dict(_reach(followed)),
        recall_at={str(k): each if k <= depth else each.withheld() for k, each in recall.items()},
        followed=len(followed),
        left_out=len(cases) - len(followed),
        untraced=len(cases) - len(own),
        unfollowed_facts=sum(fate.unfollowed for _, fate in own),
        by_gold={stage: _reach(each) for stage, each in by_gold.items() if each},
    )


def _reach(fates: Sequence[FactSurvival]) -> Reach:
    found = {step: [getattr(fate, step) for fate in fates] for step in STEPS}
    shares = {s: Share.of(f.count(True), len(f) - f.count(None)) for s, f in found.items()}
    return Reach(**shares)
