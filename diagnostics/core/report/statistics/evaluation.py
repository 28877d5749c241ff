"""Everything that says how far to trust one run."""

from collections.abc import Mapping, Sequence, Set
from operator import countOf

from annotations.core.labelling.agreement import StudyAgreement
from annotations.core.trace import Documented
from diagnostics.core.report.statistics.cases import (
    UNSCORED,
    Outcomes,
    ReportCase,
    rated_outcomes,
)
from diagnostics.core.report.statistics.scoring import (
    Bias,
    Confusion,
    Score,
    StageAccuracy,
    confusion,
    pair_up,
    score,
    score_groups,
    scored,
    stage_accuracy,
    stage_pairs,
    upstream_bias,
)
from diagnostics.core.report.statistics.shares import Figure

UNKNOWN_AIDS = "not recorded"


class RunScore(Score):
    name: str
    unscored: int
    """With or without gold. Adversarial and unjudgeable cases are left out, as everywhere."""
    gold_without_verdict: int
    confusion: Confusion


class ExpertAgreement(Documented):
    """Among the annotators' blind labels."""

    stage: Figure
    label: Figure
    kappa: Figure
    """Fleiss', on stages."""


class Evaluation(RunScore):
    experts: ExpertAgreement
    label_confusion: Confusion
    by_stage: dict[str, StageAccuracy]
    bias: Bias
    by_category: dict[str, Score]
    by_set: dict[str, Score]
    by_judge: dict[str, Score]
    by_aids: dict[str, Score]
    by_sampling: dict[str, Score]
    """Inside and outside the random sample. Empty where all gold is inside."""


def score_run(name: str, cases: Sequence[ReportCase], verdicts: Outcomes) -> RunScore:
    gold = rated_outcomes(cases, None)
    pairs = pair_up(gold, verdicts)
    without_gold = (verdicts.get(case.id) for case in cases if not case.gold)
    scores = score(pairs)
    return RunScore(
        **dict(scores),
        name=name,
        unscored=scores.unscored_with_gold + countOf(without_gold, UNSCORED),
        gold_without_verdict=len(gold) - pairs.total(),
        confusion=confusion(stage_pairs(pairs)),
    )


def evaluate_run(
    name: str,
    cases: Sequence[ReportCase],
    verdicts: Outcomes,
    *,
    votes: Mapping[str, Outcomes],
    aids: Mapping[int, str],
    hand_picked: Set[int],
    experts: StudyAgreement,
) -> Evaluation:
    gold = rated_outcomes(cases, None)
    judged = [case for case in cases if case.id in gold]
    pairs = pair_up(gold, verdicts)
    stages = stage_pairs(pairs)
    sampling = ("outside" if case in hand_picked else "inside" for case in gold)
    return Evaluation(
        **dict(score_run(name, cases, verdicts)),
        experts=ExpertAgreement(
            stage=experts.by_stage.raw, label=experts.by_label.raw, kappa=experts.by_stage.fleiss
        ),
        label_confusion=confusion(scored(pairs)),
        by_stage=stage_accuracy(stages),
        bias=upstream_bias(stages),
        by_category=score_groups(gold, verdicts, (case.category for case in judged)),
        by_set=score_groups(gold, verdicts, (case.trace_set for case in judged)),
        by_judge={judge: score(pair_up(gold, own)) for judge, own in votes.items()},
        by_aids=score_groups(gold, verdicts, (aids.get(case, UNKNOWN_AIDS) for case in gold)),
        by_sampling=score_groups(gold, verdicts, sampling) if hand_picked else {},
    )
