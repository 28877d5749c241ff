import random
from collections import Counter

import pytest
from scipy.stats import binomtest
from statsmodels.stats.multitest import multipletests

from annotations.core.statistics.estimates import sign_test
from diagnostics.core.report.statistics.intervals import (
    compare_paired,
    count_rows,
    holm,
    on_both_sides,
)
from tests.diagnostics.counts import counts_of


def paired(only_first, only_second, both=20):
    return compare_paired(
        counts_of({(True, False): only_first, (False, True): only_second, (True, True): both})
    )


@pytest.mark.parametrize(("heads", "tails"), [(0, 1), (3, 3), (2, 12), (19, 27), (2400, 2600)])
def test_the_exact_test_agrees_with_scipy(heads, tails):
    assert sign_test(heads, tails) == pytest.approx(binomtest(heads, heads + tails).pvalue)


def test_holms_adjustment_agrees_with_statsmodels_and_skips_empty_comparisons():
    family = [paired(2, 12), paired(5, 6), paired(0, 9), paired(3, 12)]

    empty, *adjusted = holm([paired(0, 0, both=0), *family])

    expected = multipletests([each.p for each in family], method="holm")[1]
    assert [each.adjusted_p for each in adjusted] == pytest.approx(expected)
    assert (empty.adjusted_p, empty.difference.defined) == (None, False)


def test_identical_results_do_not_prove_a_difference_of_zero():
    difference = paired(0, 0).difference
    assert difference.low < -0.1 < difference.value == 0 < 0.1 < difference.high


@pytest.mark.parametrize(("cases", "lost", "gained"), [(30, 0.02, 0.1), (152, 0.18, 0.12)])
def test_the_interval_covers_the_true_difference(cases, lost, gained):
    draw = random.Random(0)
    cells, weights = [(True, False), (False, True), (True, True)], [lost, gained, 1 - lost - gained]
    found = [
        compare_paired(counts_of(Counter(draw.choices(cells, weights, k=cases)))).difference
        for _ in range(1000)
    ]
    assert 930 <= sum(each.low <= gained - lost <= each.high for each in found) < 1000


def test_regrouped_counts_keep_each_cases_dialogue():
    pairs = count_rows(
        [("a", ("1.1", "1.2")), ("b", ("1.3", "1.1")), ("b", ("3.1", "right")), ("c", None)]
    )

    stages = on_both_sides(pairs, {"1.1": "1", "1.2": "1", "1.3": "1", "3.1": "3"}.get)

    assert (pairs.total(), stages.by_dialogue) == (3, {("1", "1"): {"a": 1, "b": 1}})
