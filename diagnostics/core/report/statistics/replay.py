"""What repairing each stage was worth, from the steps of a replay run."""

from collections.abc import Mapping, Sequence

from annotations.core.trace import Documented
from diagnostics.core.diagnosis import Repair, ReplayStep
from diagnostics.core.report.statistics.cases import (
    STAGE_OF,
    Outcomes,
    ReportCase,
    differ_in_stage,
    unrecorded_stages,
)
from diagnostics.core.report.statistics.intervals import (
    Share,
    count_rows,
)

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
    own = [(case, steps.get(case.id, ())) for case in cases if case.id in outcomes]
    controls = count_rows(
        (case.dialogue, each[0].correct)
        for case, each in own
        if each and each[0].repair is Repair.CONTROL
    )
    placed = count_rows(
        (case.dialogue, STAGE_OF.get(outcomes[case.id], "") if case.id in steps else "")
        for case, _ in own
    )
    misled = count_rows(
        (c.dialogue, _first_right(each) is Repair.EVIDENCE_ALONE) for c, each in own
    )
    unanswerable = count_rows(
        (case.dialogue, is_unanswerable(each))
        for case, each in own
        if _has_evidence(each) or _first_right(each) not in (None, Repair.CONTROL)
    )
    unseen = unrecorded_stages(cases)
    if "2" in unseen:
        # Without the writes, no repair tells one of these stages from another.
        unseen = STAGES
    return Replayed(
        reproduced=Share.among(controls, False),
        recovered={key: Share.among(placed, key).withheld_if(key in unseen) for key in STAGES},
        misled=Share.among(misled, True),
        unanswerable=Share.among(unanswerable, True),
        unlike_gold=len(differing_from_gold(cases, outcomes)),
    )


def differing_from_gold(cases: Sequence[ReportCase], outcomes: Outcomes) -> list[int]:
    return [
        case.id
        for case in cases
        if differ_in_stage(STAGE_OF.get(case.gold), STAGE_OF.get(outcomes.get(case.id, "")))
    ]


def _first_right(steps: Sequence[ReplayStep]) -> Repair | None:
    return next((step.repair for step in steps if step.correct), None)


def _has_evidence(steps: Sequence[ReplayStep]) -> bool:
    return any(step.repair in (Repair.EXTRACTION, Repair.EVIDENCE_ALONE) for step in steps)


def is_unanswerable(steps: Sequence[ReplayStep]) -> bool:
    """The model had the evidence itself, and still did not give the reference answer."""
    return _has_evidence(steps) and _first_right(steps) is None
