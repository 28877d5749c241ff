"""How well verdicts match gold."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from annotations.core.statistics.agreement import cohen_kappa, cross_table
from annotations.core.taxonomy import Stage
from annotations.core.trace import Documented
from diagnostics.core.report.statistics.cases import (
    CORRECT,
    FAILURE_STAGES,
    RIGHT,
    STAGE_OF,
    STAGES,
    UNDETERMINED,
    UNPLACED,
    UNSCORED,
    WRONG,
    Outcomes,
    unplaced,
)
from diagnostics.core.report.statistics.paired import sign_test
from diagnostics.core.report.statistics.shares import Figure, Match, Share

Pairs = Counter[tuple[str, str]]
"""Cases by gold and verdict."""
Confusion = dict[str, dict[str, int]]
"""Cases by gold, then by verdict. Empty cells are left out."""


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


def pair_up(first: Mapping[int, str], second: Mapping[int, str]) -> Pairs:
    """Over the keys that both have. Reports spend their time here, hence no loop over cases."""
    pairs = Counter(zip(first.values(), map(second.get, first), strict=True))
    return Counter({(one, other): count for (one, other), count in pairs.items() if other})


def scored(pairs: Pairs) -> Pairs:
    left_out = (UNSCORED, *UNPLACED)
    return Counter({pair: count for pair, count in pairs.items() if pair[1] not in left_out})


def stage_pairs(pairs: Pairs) -> Pairs:
    stages: Pairs = Counter()
    for (gold, verdict), count in scored(pairs).items():
        stages[STAGE_OF[gold], STAGE_OF[verdict]] += count
    return stages


def score(pairs: Pairs) -> Score:
    labels, stages = scored(pairs), stage_pairs(pairs)
    failures = Counter({pair: count for pair, count in stages.items() if pair[0] != CORRECT})
    correctness: Pairs = Counter()
    for (gold, verdict), count in pairs.items():
        if verdict != UNSCORED:
            correctness[unplaced(gold), unplaced(verdict)] += count
    tables = dict(zip(Matches.model_fields, (stages, labels, failures, correctness), strict=True))
    return Score(
        **{name: _match(table) for name, table in tables.items()},
        kappa=cohen_kappa(cross_table(stages)),
        baseline=Matches(**{name: _majority(table) for name, table in tables.items()}),
        undetermined=_verdicts(stages)[UNDETERMINED],
        unscored_with_gold=pairs.total() - correctness.total(),
        untraced=correctness.total() - labels.total(),
        accepts_wrong=Share.of(correctness[WRONG, RIGHT], _golds(correctness)[WRONG]),
        rejects_right=Share.of(correctness[RIGHT, WRONG], _golds(correctness)[RIGHT]),
    )


def score_groups(gold: Outcomes, verdicts: Outcomes, groups: Iterable[str]) -> dict[str, Score]:
    """`groups` names the group of each case of `gold`, in its order."""
    counts = Counter(zip(groups, gold.values(), map(verdicts.get, gold), strict=True))
    tables: defaultdict[str, Pairs] = defaultdict(Counter)
    for (group, label, verdict), count in counts.items():
        if verdict:
            tables[group][label, verdict] = count
    return {group: score(pairs) for group, pairs in sorted(tables.items())}


def confusion(pairs: Mapping[tuple[str, str], int]) -> Confusion:
    table: Confusion = {}
    for (gold, verdict), count in sorted(pairs.items()):
        table.setdefault(gold, {})[verdict] = count
    return table


def stage_accuracy(stages: Pairs) -> dict[str, StageAccuracy]:
    golds, verdicts = _golds(stages), _verdicts(stages)
    return {
        stage: StageAccuracy(
            precision=Share.of(stages[stage, stage], verdicts[stage]),
            recall=Share.of(stages[stage, stage], golds[stage]),
        )
        for stage in STAGES
    }


def upstream_bias(stages: Pairs) -> Bias:
    """A correct answer is no place in the pipeline, so it is neither earlier nor later."""
    steps = [(a, b) for a in FAILURE_STAGES for b in FAILURE_STAGES if a < b]
    earlier = sum(stages[late, early] for early, late in steps)
    later = sum(stages[early, late] for early, late in steps)
    retrieval, extraction = str(Stage.RETRIEVAL), str(Stage.EXTRACTION)
    return Bias(
        earlier=Share.of(earlier, earlier + later),
        later=Share.of(later, earlier + later),
        p=sign_test(earlier, later) if earlier + later else None,
        retrieval_blamed_on_extraction=Share.of(
            stages[retrieval, extraction], _golds(stages)[retrieval]
        ),
    )


def _match(pairs: Pairs) -> Match:
    matched = sum(count for (gold, verdict), count in pairs.items() if gold == verdict)
    return Match.of(matched, pairs.total())


def _majority(pairs: Pairs) -> Match:
    return Match.of(max(_golds(pairs).values(), default=0), pairs.total())


def _golds(pairs: Pairs) -> Counter[str]:
    return _margin(pairs, 0)


def _verdicts(pairs: Pairs) -> Counter[str]:
    return _margin(pairs, 1)


def _margin(pairs: Pairs, side: int) -> Counter[str]:
    margin: Counter[str] = Counter()
    for pair, count in pairs.items():
        margin[pair[side]] += count
    return margin
