"""Where one memory system loses facts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from annotations.core.taxonomy import Stage
from annotations.core.trace import Documented
from diagnostics.core.report.statistics.accounting import Account
from diagnostics.core.report.statistics.cases import (
    CORRECT,
    FAILURE_STAGES,
    LABELS,
    STAGE_OF,
    STAGES,
    UNDETERMINED,
    UNPLACED,
    UNSCORED,
    NamedCase,
    Outcomes,
    ReportCase,
    by_stage,
)
from diagnostics.core.report.statistics.paired import SIGNIFICANCE, sign_test
from diagnostics.core.report.statistics.replay import Replayed
from diagnostics.core.report.statistics.shares import Match, Share
from diagnostics.core.report.statistics.survival import Survival

UTILIZATION = str(Stage.UTILIZATION)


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
    categories: defaultdict[str, Counter[str]] = defaultdict(Counter)
    unscored: Counter[str] = Counter()
    counts = Counter((case.category, outcomes.get(case.id)) for case in cases)
    for (category, outcome), count in counts.items():
        if outcome == UNSCORED:
            unscored[category] = count
        elif outcome and outcome not in UNPLACED:
            categories[category][outcome] = count
    labels = sum(categories.values(), Counter[str]())
    stages, unknown = by_stage(labels), unscored.total() if labels else 0
    extra = (UNDETERMINED,) if labels[UNDETERMINED] else ()

    def shares(
        counts: Counter[str], keys: Sequence[str], category: str | None = None
    ) -> dict[str, Share]:
        may_belong = dict.fromkeys(FAILURE_STAGES, counts[UNDETERMINED])
        may_belong[UTILIZATION] -= sum(category in (None, c.category) for c in never_retrieved)
        found = {}
        for key in (*keys, *extra):
            stage = STAGE_OF.get(key, key)
            share = Share.of(
                counts[key],
                counts.total(),
                unscored=unknown if category is None else unscored[category],
                undetermined=may_belong.get(stage, 0),
            )
            found[key] = share.withheld() if stage in unrecorded else share
        return found

    return Profile(
        **dict(account),
        trace_set=trace_set,
        run=run,
        cases=account.rated,
        by_stage=shares(stages, STAGES),
        by_label=shares(labels, LABELS),
        by_category={name: shares(each, LABELS, name) for name, each in sorted(categories.items())},
        funnel=_funnel(stages, unknown, len(never_retrieved), unrecorded),
        bottleneck=_bottleneck(labels, unknown),
        untraced=account.accuracy.total - labels.total(),
        unrecorded=tuple(unrecorded),
    )


def _funnel(
    stages: Counter[str], unscored: int, never_retrieved: int, unrecorded: Sequence[str]
) -> dict[str, Step]:
    """Undetermined cases leave first, so that the funnel ends at the accuracy."""
    steps = {}
    reaching = stages.total()
    for stage in [UNDETERMINED] * bool(stages[UNDETERMINED]) + FAILURE_STAGES:
        may_reach = unscored if stage == UNDETERMINED else unscored + stages[UNDETERMINED]
        if stage == UTILIZATION:
            may_reach -= never_retrieved
        lost = Share.of(stages[stage], reaching, unscored=may_reach)
        reaching -= stages[stage]
        intact = Share.of(reaching, stages.total(), unscored=unscored)
        if stage in unrecorded:
            lost, intact = lost.withheld(), intact.withheld()
        steps[stage] = Step(lost=lost, intact=intact)
    return steps


def _bottleneck(labels: Mapping[str, int], unscored: int) -> Bottleneck | None:
    stages = by_stage(labels)
    leader, second, *_ = sorted(FAILURE_STAGES, key=lambda stage: -stages[stage])
    if not stages[leader]:
        return None
    rival, unknown = None, stages[UNDETERMINED] + unscored
    if unknown and stages[second] + unknown >= stages[leader]:
        rival = UNDETERMINED
    elif sign_test(stages[leader], stages[second]) > SIGNIFICANCE:
        rival = second
    return Bottleneck(
        stage=leader,
        of_failures=Share.of(
            stages[leader], stages.total() - stages[CORRECT], undetermined=stages[UNDETERMINED]
        ),
        label=max(
            (label for label in LABELS if STAGE_OF[label] == leader),
            key=lambda label: labels.get(label, 0),
        ),
        rival=rival,
    )
