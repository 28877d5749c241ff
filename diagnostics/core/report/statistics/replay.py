"""What repairing each stage was worth, from the steps of a replay run."""

from collections import Counter
from collections.abc import Mapping, Sequence

from annotations.core.trace import Documented
from diagnostics.core.diagnosis import Repair, ReplayStep
from diagnostics.core.report.statistics.cases import (
    FAILURE_STAGES,
    STAGE_OF,
    Outcomes,
    ReportCase,
    unrecorded_stages,
)
from diagnostics.core.report.statistics.shares import Share

FEWEST_REPRODUCED = 30
UNANSWERABLE, UNLIKE_GOLD = "unanswerable", "unlike-gold"
STAGES = ("1", "2", "3")


class Replayed(Documented):
    reproduced: Share
    """Of the failures that were asked again unrepaired, those that failed again."""
    recovered: dict[str, Share]
    """Of all the scored questions, those that came right at the repair of each stage."""
    misled: Share
    """Likewise, those that came right from the evidence alone."""
    unanswerable: Share
    """Of the reproduced failures with evidence, those that no step answered."""
    unlike_gold: int
    """Failures that both replay and gold place, at different stages."""

    @property
    def doubt(self) -> str:
        again, asked = self.reproduced.count, self.reproduced.total
        if not asked or (again >= FEWEST_REPRODUCED and again * 2 >= asked):
            return ""
        return (
            f"The control reproduced only {again:,} of {asked:,} recorded failures, which is too "
            "few to conclude anything."
        )


def replayed(
    cases: Sequence[ReportCase], outcomes: Outcomes, steps: Mapping[int, Sequence[ReplayStep]]
) -> Replayed:
    own = [each for case in cases if (each := steps.get(case.id)) and case.id in outcomes]
    controls = [each[0].correct for each in own if each[0].repair is Repair.CONTROL]
    firsts = [first_right(each) for each in own]
    total = sum(case.id in outcomes for case in cases)
    placed = Counter(
        STAGE_OF.get(outcomes[case.id])
        for case in cases
        if case.id in steps and case.id in outcomes
    )
    unseen = unrecorded_stages(cases)
    if "2" in unseen:
        # Without the writes, no repair tells one of these stages from another.
        unseen = tuple(STAGES)
    recovered = {stage: Share.of(placed[stage], total) for stage in STAGES}
    asked = [
        is_unanswerable(each)
        for each in own
        if has_evidence(each) or first_right(each) not in (None, Repair.CONTROL)
    ]
    return Replayed(
        reproduced=Share.of(controls.count(False), len(controls)),
        recovered={k: each.withheld() if k in unseen else each for k, each in recovered.items()},
        misled=Share.of(firsts.count(Repair.EVIDENCE_ALONE), total),
        unanswerable=Share.of(sum(asked), len(asked)),
        unlike_gold=len(differing_from_gold(cases, outcomes)),
    )


def differing_from_gold(cases: Sequence[ReportCase], outcomes: Outcomes) -> list[int]:
    stages = (
        (case.id, {STAGE_OF.get(case.gold), STAGE_OF.get(outcomes.get(case.id, ""))})
        for case in cases
    )
    return [case for case, both in stages if len(both) == 2 and both <= set(FAILURE_STAGES)]


def first_right(steps: Sequence[ReplayStep]) -> Repair | None:
    return next((step.repair for step in steps if step.correct), None)


def has_evidence(steps: Sequence[ReplayStep]) -> bool:
    return any(step.repair in (Repair.EXTRACTION, Repair.EVIDENCE_ALONE) for step in steps)


def is_unanswerable(steps: Sequence[ReplayStep]) -> bool:
    """The model had the evidence itself, and still did not give the reference answer."""
    return has_evidence(steps) and first_right(steps) is None
