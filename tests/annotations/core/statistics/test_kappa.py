import random

import pytest
from statsmodels.stats.inter_rater import cohens_kappa

from annotations.core.statistics.agreement import cohen_kappa
from annotations.core.statistics.estimates import Z95


def kappa_of(table, times=1):
    cells = {(i, j): n * times for i, row in enumerate(table) for j, n in enumerate(row)}
    return cohen_kappa(cells)


def standard_error(table):
    """Read from the interval of 100 times the cases, which are enough to leave it unwidened."""
    found = kappa_of(table, times=100)
    return 10 * (found.high - found.value) / Z95


def test_the_reference_table_has_its_kappa_and_standard_error():
    table = [[0, 4, 1], [0, 8, 0], [0, 1, 5]]
    found = kappa_of(table)
    assert (round(found.value, 4), round(standard_error(table), 4), found.n) == (0.4842, 0.138, 19)


@pytest.mark.parametrize("seed", range(5))
def test_a_large_table_matches_statsmodels(seed):
    draw = random.Random(seed).randrange
    table = [
        [draw(30, 90) if row == column else draw(12) for column in range(5)] for row in range(5)
    ]
    found, oracle = kappa_of(table), cohens_kappa(table)
    assert (found.value, standard_error(table), found.low, found.high) == pytest.approx(
        (oracle.kappa, oracle.std_kappa, oracle.kappa_low, oracle.kappa_upp)
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")
@pytest.mark.parametrize("table", [[[3, 0], [0, 3]], [[50, 50], [0, 0]], [[0, 4], [0, 0]]])
def test_a_standard_error_of_zero_does_not_make_the_interval_a_point(table):
    found = kappa_of(table)
    assert cohens_kappa(table).var_kappa == pytest.approx(0, abs=1e-12)
    assert found.high - found.low > 0.3


@pytest.mark.parametrize(
    ("table", "reason"),
    [([], "fewer than two"), ([[0, 1], [0, 0]], "fewer than two"), ([[9, 0], [0, 0]], "the same")],
)
def test_kappa_can_be_undefined(table, reason):
    assert reason in kappa_of(table).reason


def test_a_category_that_one_rater_never_used_counts():
    assert cohen_kappa({("a", "a"): 2, ("a", "b"): 1}) == kappa_of([[2, 1], [0, 0]])
