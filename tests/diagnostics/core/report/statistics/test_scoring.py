from collections import Counter

import pytest
from statsmodels.stats.inter_rater import cohens_kappa

from benchmarks.coverage import CELLS, CONFUSION, LABEL_OF
from diagnostics.core.report.statistics.scoring import (
    score,
    stage_accuracy,
    stage_pairs,
    upstream_bias,
)
from tests.diagnostics.counts import counts_of

STUDY = counts_of(Counter((LABEL_OF[gold], LABEL_OF[verdict]) for gold, verdict in CELLS))


def counts(matches):
    names = ("stage_match", "label_match", "failure_stage_match", "correctness_match")
    return [(getattr(matches, name).count, getattr(matches, name).total) for name in names]


def test_each_measure_has_its_own_cases_and_baseline():
    pairs = {("correct", "correct"): 4, ("1.1", "1.2"): 3, ("1.1", "3.1"): 2, ("4.2", "correct"): 1}
    found = score(counts_of(pairs | {("1.3", "1.3"): 1}))
    assert counts(found) == [(8, 11), (5, 11), (4, 7), (10, 11)]
    assert counts(found.baseline) == [(6, 11), (5, 11), (6, 7), (7, 11)]


def test_undetermined_is_a_miss_except_for_correctness_and_unscored_is_counted_apart():
    pairs = [("1.1", "undetermined"), ("correct", "undetermined"), ("1.1", "unscored")]
    found = score(counts_of(dict.fromkeys(pairs, 1)))
    assert counts(found) == [(0, 2), (0, 2), (0, 1), (1, 2)]
    assert (found.undetermined, found.unscored_with_gold) == (2, 1)


def test_one_class_leaves_kappa_and_failure_stage_match_undefined():
    found = score(counts_of({("correct", "correct"): 9})).model_dump(mode="json")
    assert found["stage_match"]["rate"] == 1
    assert found["failure_stage_match"]["rate"] is found["kappa"]["value"] is None
    assert "every label is the same" in found["kappa"]["undefined"]


def test_kappa_agrees_with_statsmodels():
    assert score(STUDY).kappa.value == pytest.approx(cohens_kappa(CONFUSION).kappa)


def test_precision_reads_down_a_column_and_recall_along_a_row():
    retrieval = stage_accuracy(stage_pairs(STUDY))["3"]
    assert (retrieval.precision.count, retrieval.precision.total) == (42, 83)
    assert (retrieval.recall.count, retrieval.recall.total) == (42, 94)


def test_bias_counts_only_failures_that_both_sides_place():
    bias = upstream_bias(stage_pairs(STUDY))
    assert (bias.earlier.count, bias.later.count) == (18 + 38 + 4 + 62 + 8 + 21, 41 + 5 + 7)
    assert bias.p < 0.001
