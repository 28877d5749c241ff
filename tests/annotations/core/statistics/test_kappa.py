import random

import pytest
from statsmodels.stats.inter_rater import cohens_kappa

from annotations.core.statistics.agreement import cohen_kappa, cross_table


def test_the_reference_table_has_its_kappa_and_standard_error():
    found = cohen_kappa([[0, 4, 1], [0, 8, 0], [0, 1, 5]])
    assert (round(found.value, 4), round(found.standard_error, 4), found.n) == (0.4842, 0.138, 19)


@pytest.mark.parametrize("seed", range(5))
def test_a_large_table_matches_statsmodels(seed):
    draw = random.Random(seed).randrange
    table = [
        [draw(30, 90) if row == column else draw(12) for column in range(5)] for row in range(5)
    ]
    found, oracle = cohen_kappa(table), cohens_kappa(table)
    assert (found.value, found.standard_error, found.low, found.high) == pytest.approx(
        (oracle.kappa, oracle.std_kappa, oracle.kappa_low, oracle.kappa_upp)
    )


@pytest.mark.parametrize("table", [[[3, 0], [0, 3]], [[50, 50], [0, 0]], [[0, 4], [0, 0]]])
def test_a_standard_error_of_zero_does_not_make_the_interval_a_point(table):
    found = cohen_kappa(table)
    assert found.standard_error == pytest.approx(0, abs=1e-6)
    assert found.high - found.low > 0.3


@pytest.mark.parametrize(
    ("table", "reason"),
    [([], "fewer than two"), ([[0, 1], [0, 0]], "fewer than two"), ([[9, 0], [0, 0]], "the same")],
)
def test_kappa_can_be_undefined(table, reason):
    assert reason in cohen_kappa(table).reason


def test_a_cross_table_is_square_though_one_rater_never_used_a_category():
    assert cross_table({("a", "a"): 2, ("a", "b"): 1}) == [[2, 1], [0, 0]]
