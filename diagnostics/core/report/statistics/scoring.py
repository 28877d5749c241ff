"""How well a run's verdicts match gold, and so how far to trust it."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from operator import itemgetter
from typing import Any

from annotations.core.statistics.agreement import cohen_kappa
from annotations.core.taxonomy import Stage
from annotations.core.trace import Documented
from diagnostics.core.diagnosis import TRACER
from diagnostics.core.report.rows import (
    CORRECT,
    RIGHT,
    STAGE_OF,
    STAGES,
    UNDETERMINED,
    UNSCORED,
    WRONG,
    Outcomes,
    ReportCase,
    ReportRun,
    Rows,
    differ_in_stage,
    unplaced,
)
from diagnostics.core.report.statistics.intervals import (
    Counts,
    Figure,
    Match,
    Share,
    count_rows,
    on_both_sides,
    row_of,
)

Pairs = Counts[tuple[str, str]]
"""Cases by gold and verdict."""
Confusion = dict[str, dict[str, int]]
"""Cases by gold, then by verdict. Empty cells are left out."""
UNKNOWN_AIDS = "not recorded"
FEWEST_UNAIDED = 30


class Matches(Documented):
    stage_match: Match
    label_match: Match
    failure_stage_match: Match
    correctness_match: Match


class Score(Matches):
    kappa: Figure
    """Cohen's, on stages."""
    baseline: Matches
    """What always giving gold's commonest answer would score, measure by measure."""
    undetermined: int
    unscored_with_gold: int
    untraced: int
    """With gold and a verdict, and left out of the stage measures for want of a trace."""
    accepts_wrong: Share
    """Of the responses that gold calls wrong, those that the evaluator calls right."""
    rejects_right: Share


class StageAccuracy(Documented):
    precision: Share
    recall: Share


class Bias(Documented):
    """Earlier and later are shares of the failures that gold and verdict place differently."""

    earlier: Share
    later: Share
    p: float | None
    retrieval_blamed_on_extraction: Share


def pair_up(cases: Iterable[ReportCase], verdicts: Outcomes) -> Pairs:
    """Of the cases that have both gold and a verdict."""
    return count_rows(
        (case.dialogue, (case.gold, verdicts[case.id]))
        for case in cases
        if case.gold in STAGE_OF and case.id in verdicts
    )


def label_pairs(pairs: Pairs) -> Pairs:
    return pairs.only(lambda pair: pair[1] in STAGE_OF)


def stage_pairs(pairs: Pairs) -> Pairs:
    return on_both_sides(pairs, STAGE_OF.get)


def score(pairs: Pairs) -> Score:
    labels, stages = label_pairs(pairs), stage_pairs(pairs)
    failures = stages.only(lambda pair: pair[0] != CORRECT)
    correctness = on_both_sides(pairs.only(lambda pair: pair[1] != UNSCORED), unplaced)
    tables = dict(zip(Matches.model_fields, (stages, labels, failures, correctness), strict=True))
    return Score(
        **{name: share_matched(table) for name, table in tables.items()},
        kappa=cohen_kappa(stages),
        baseline=Matches(**{name: _majority(table) for name, table in tables.items()}),
        undetermined=sum(stages[stage, UNDETERMINED] for stage in STAGES),
        unscored_with_gold=pairs.total() - correctness.total(),
        untraced=correctness.total() - labels.total(),
        accepts_wrong=Share.among(row_of(correctness, WRONG), RIGHT),
        rejects_right=Share.among(row_of(correctness, RIGHT), WRONG),
    )


def confusion(pairs: Mapping[tuple[str, str], int]) -> Confusion:
    table: Confusion = {}
    for (gold, verdict), count in sorted(pairs.items()):
        table.setdefault(gold, {})[verdict] = count
    return table


def stage_accuracy(stages: Pairs) -> dict[str, StageAccuracy]:
    by_verdict = stages.by(lambda pair: pair[::-1])
    return {
        stage: StageAccuracy(
            precision=Share.among(row_of(by_verdict, stage), stage),
            recall=Share.among(row_of(stages, stage), stage),
        )
        for stage in STAGES
    }


def upstream_bias(stages: Pairs) -> Bias:
    """A correct answer is no place in the pipeline, so it is neither earlier nor later."""
    moved = stages.only(lambda pair: differ_in_stage(*pair))
    earlier = moved.by(lambda pair: pair[1] < pair[0])
    retrieval, extraction = str(Stage.RETRIEVAL), str(Stage.EXTRACTION)
    return Bias(
        earlier=Share.among(earlier, True),
        later=Share.among(earlier, False),
        p=earlier.p_of_lead(True, False) if earlier else None,
        retrieval_blamed_on_extraction=Share.among(row_of(stages, retrieval), extraction),
    )


def stage_match(cases: Iterable[ReportCase], verdicts: Outcomes) -> Match:
    return share_matched(stage_pairs(pair_up(cases, verdicts)))


def share_matched(pairs: Pairs) -> Match:
    return Match.among(pairs.by(lambda pair: pair[0] == pair[1]), True)


def _majority(pairs: Pairs) -> Match:
    golds = pairs.by(lambda pair: pair[0])
    return Match.among(golds, *(gold for gold, _ in golds.most_common(1)))


class RunScore(Score):
    name: str
    unscored: int
    """With or without gold. Adversarial and unjudgeable cases are left out, as everywhere."""
    gold_without_verdict: int
    confusion: Confusion
    unaided: Score | None
    """For a run with the tracer: on the gold made without reading aids, once that has 30 cases."""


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


def score_run(cases: Sequence[ReportCase], run: ReportRun, rows: Rows) -> RunScore:
    verdicts, aids = rows.verdicts(run), rows.aids() if TRACER in run.evaluators() else {}
    every = count_rows((case.dialogue, (case.gold, verdicts.get(case.id, ""))) for case in cases)
    judged = every.only(lambda pair: pair[0] in STAGE_OF)
    pairs = judged.only(all)
    scores = score(pairs)
    unaided = score(pair_up((case for case in cases if aids.get(case.id) == "off"), verdicts))
    leads = FEWEST_UNAIDED <= unaided.stage_match.total < scores.stage_match.total
    return RunScore(
        **dict(scores),
        name=run.name,
        unscored=scores.unscored_with_gold + every["", UNSCORED],
        gold_without_verdict=judged.total() - pairs.total(),
        confusion=confusion(stage_pairs(pairs)),
        unaided=unaided if leads else None,
    )


def evaluate_run(
    overall: RunScore, cases: Sequence[ReportCase], run: ReportRun, rows: Rows, picked: Set[int]
) -> Evaluation:
    """`picked` has the cases whose gold is outside the random sample."""
    verdicts, aids, experts = rows.verdicts(run), rows.aids(), next(iter(rows.experts().values()))
    found = count_rows(
        (c.dialogue, ((c.gold, said), c.category, c.trace_set, aids.get(c.id), c.id in picked))
        for c in cases
        if c.gold in STAGE_OF and (said := verdicts.get(c.id))
    )
    pairs = found.by(itemgetter(0))
    stages = stage_pairs(pairs)

    def scores(group: Callable[[tuple[Any, ...]], str]) -> dict[str, Score]:
        table = found.by(lambda key: (group(key), key[0]))
        return {name: score(row_of(table, name)) for name in sorted(dict(table.keys()))}

    votes = {judge: rows.as_counted(run, own) for judge, own in run.votes().items()}
    return Evaluation(
        **dict(overall),
        experts=ExpertAgreement(
            stage=experts.by_stage.raw, label=experts.by_label.raw, kappa=experts.by_stage.fleiss
        ),
        label_confusion=confusion(label_pairs(pairs)),
        by_stage=stage_accuracy(stages),
        bias=upstream_bias(stages),
        by_category=scores(itemgetter(1)),
        by_set=scores(itemgetter(2)),
        by_aids=scores(lambda key: key[3] or UNKNOWN_AIDS),
        by_sampling=scores(lambda key: "outside" if key[4] else "inside") if picked else {},
        by_judge={judge: score(pair_up(cases, own)) for judge, own in votes.items()},
    )
