"""Where one memory system loses facts, and what a repair is worth."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from operator import itemgetter

from annotations.core.trace import Documented
from diagnostics.core.diagnosis import Repair, ReplayStep
from diagnostics.core.report.rows import (
    CORRECT,
    FAILURE_STAGES,
    LABELS,
    STAGE_OF,
    STAGES,
    UNDETERMINED,
    UNSCORED,
    UTILIZATION,
    NamedCase,
    Outcomes,
    ReportCase,
    differ_in_stage,
    unrecorded_stages,
    with_undetermined,
)
from diagnostics.core.report.statistics.accounting import Account
from diagnostics.core.report.statistics.intervals import (
    SIGNIFICANCE,
    Counts,
    Match,
    Share,
    count_rows,
    row_of,
)
from diagnostics.core.report.statistics.loss_patterns import LossPattern
from diagnostics.core.report.statistics.survival import Survival

FEWEST_REPRODUCED = 30
UNANSWERABLE, UNLIKE_GOLD = "unanswerable", "unlike-gold"
REPAIRED = ("1", "2", "3")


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
        unseen = REPAIRED
    return Replayed(
        reproduced=Share.among(controls, False),
        recovered={key: Share.among(placed, key).withheld_if(key in unseen) for key in REPAIRED},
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


class Step(Documented):
    """One stage of the funnel."""

    lost: Share
    """Of the questions that reached the stage."""
    intact: Share
    """Of all questions, after the stage."""


class Bottleneck(Documented):
    stage: str
    of_failures: Share
    label: str
    """The stage's commonest class."""
    rival: str | None
    """The stage in second place, or `undetermined`, where the lead over it is not clear."""
    examples: tuple[NamedCase, ...] = ()


class Profile(Account):
    trace_set: str
    run: str | None
    """The run that it rests on, or null for gold."""
    cases: int
    """In the set, less the adversarial and the unjudgeable."""
    stage_match: Match | None = None
    """Of that run in this set: how far the profile can be trusted."""
    by_stage: dict[str, Share]
    """A stage's interval reaches up to hold the undetermined cases, which may belong to it."""
    by_label: dict[str, Share]
    by_category: dict[str, dict[str, Share]]
    stages_by_category: dict[str, dict[str, Share]]
    funnel: dict[str, Step]
    bottleneck: Bottleneck | None
    caveats: tuple[str, ...] = ()
    untraced: int = 0
    """Counted in `accuracy`, and in no stage."""
    unrecorded: tuple[str, ...] = ()
    """The stages that the run could not see."""
    survival: Survival | None = None
    never_retrieved: int | None = None
    """The undetermined failures whose facts are not among the retrieved memories."""
    replay: Replayed | None = None
    patterns: list[LossPattern] = []
    """Most costly first."""
    patterns_rest_on: str | None = None
    """`gold`, `run` or `fact survival`. Null where too many facts were still to be followed."""
    by_tag: dict[str, dict[str, int]] = {}
    """For each of the study's own tags, the gold cases that have it, by stage."""

    @property
    def placed(self) -> int:
        """The cases that count towards the stages."""
        return self.accuracy.total - self.untraced

    @property
    def named_bottleneck(self) -> Bottleneck | None:
        """None where the undetermined cases could overturn it."""
        worst = self.bottleneck
        return worst if worst and worst.rival != UNDETERMINED else None


def count_tags(cases: Sequence[ReportCase]) -> dict[str, dict[str, int]]:
    found = Counter((tag, STAGE_OF.get(case.gold)) for case in cases for tag in case.tags)
    return {tag: {stage: found[tag, stage] for stage in STAGES} for tag, _ in sorted(found)}


def build_profile(
    trace_set: str,
    run: str | None,
    account: Account,
    cases: Sequence[ReportCase],
    outcomes: Outcomes,
    unrecorded: Sequence[str] = (),
    never_retrieved: Sequence[ReportCase] = (),
) -> Profile:
    """Of the unscored cases, `cases` has only those that could have been placed at a stage.

    The undetermined cases may belong to any stage, but `never_retrieved` ones not to utilization.
    """
    found = count_rows((c.dialogue, (c.category, outcomes.get(c.id, ""))) for c in cases)
    labels: Counts[str] = found.by(itemgetter(1))
    placed = labels.only(STAGE_OF.__contains__)
    stages, unscored = placed.by(STAGE_OF.get), labels[UNSCORED] if placed else 0

    def shares(keys: Sequence[str], category: str | None = None) -> dict[str, Share]:
        own = labels if category is None else row_of(found, category)
        counts = own.by(STAGE_OF.get) if keys == STAGES else own.only(STAGE_OF.__contains__)
        among = partial(Share.among, counts, unscored=own[UNSCORED] if counts else 0)
        may_belong = Counter(dict.fromkeys(FAILURE_STAGES, counts[UNDETERMINED]))
        may_belong[UTILIZATION] -= sum(category in (None, c.category) for c in never_retrieved)
        return {
            key: among(key, undetermined=may_belong[stage]).withheld_if(stage in unrecorded)
            for key in with_undetermined(keys, placed)
            for stage in [STAGE_OF.get(key, key)]
        }

    categories = sorted({category for category, outcome in found if outcome in STAGE_OF})
    return Profile(
        **dict(account),
        trace_set=trace_set,
        run=run,
        cases=account.rated,
        by_stage=shares(STAGES),
        by_label=shares(LABELS),
        by_category={name: shares(LABELS, name) for name in categories},
        stages_by_category={name: shares(STAGES, name) for name in categories},
        funnel=_funnel(stages, unscored, len(never_retrieved), unrecorded),
        bottleneck=_bottleneck(placed, unscored, unrecorded),
        untraced=account.accuracy.total - placed.total(),
        unrecorded=tuple(unrecorded),
    )


def _funnel(
    stages: Counts[str], unscored: int, never_retrieved: int, unrecorded: Sequence[str]
) -> dict[str, Step]:
    """Undetermined cases leave first, so that the funnel ends at the accuracy."""
    steps, reaching = {}, stages
    for stage in [UNDETERMINED, *FAILURE_STAGES] if stages[UNDETERMINED] else FAILURE_STAGES:
        may_reach = unscored if stage == UNDETERMINED else unscored + stages[UNDETERMINED]
        if stage == UTILIZATION:
            may_reach -= never_retrieved
        lost = Share.among(reaching, stage, unscored=may_reach)
        reaching = reaching.only(stage.__ne__)
        intact = Share.among(stages, *reaching, unscored=unscored)
        unseen = stage in unrecorded
        steps[stage] = Step(lost=lost.withheld_if(unseen), intact=intact.withheld_if(unseen))
    return steps


def _bottleneck(labels: Counts[str], unscored: int, unseen: Sequence[str]) -> Bottleneck | None:
    stages = labels.by(STAGE_OF.get)
    leader, second, *_ = sorted(FAILURE_STAGES, key=lambda key: (-stages[key], key in unseen))
    if not stages[leader]:
        return None
    rival, unknown = None, stages[UNDETERMINED] + unscored
    if unknown and stages[second] + unknown >= stages[leader]:
        rival = UNDETERMINED
    elif second not in unseen and stages.p_of_lead(leader, second) > SIGNIFICANCE:
        rival = second
    failures = stages.only(lambda stage: stage != CORRECT)
    classes = [label for label in LABELS if STAGE_OF[label] == leader]
    return Bottleneck(
        stage=leader,
        of_failures=Share.among(failures, leader, undetermined=stages[UNDETERMINED]),
        label=max(classes, key=lambda label: labels[label]),
        rival=rival,
    )
