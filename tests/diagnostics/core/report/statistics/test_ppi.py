import random
from collections import Counter
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotations.core.statistics.estimates import Z95, wilson
from diagnostics.core.report.statistics.correction import PoweredShare

# From ppi-python 0.2.3 on the same draws: ppi_mean_pointestimate, and ppi_mean_ci(alpha=0.05).
REFERENCE = [
    (1, 0.5, 0.95, 0.06, 0.492920284, 0.4524338207, 0.5334067473),
    (2, 0.25, 0.85, 0.12, 0.2512893074, 0.2071442024, 0.2954344124),
    (3, 0.06, 0.45, 0.03, 0.0563735133, 0.0273094562, 0.0854375703),
    (4, 0.3, 0.2, 0.6, 0.345, 0.2791185285, 0.4108814715),
]


@pytest.mark.parametrize("reference", REFERENCE)
def test_it_agrees_with_an_independent_implementation(reference):
    seed, share, recall, false_alarms, *expected = reference
    draw = random.Random(seed)
    gold = [draw.random() < share for _ in range(1540)]
    named = [draw.random() < (recall if truth else false_alarms) for truth in gold]
    sample = Counter(zip(gold[:200], named[:200], strict=True))

    powered = PoweredShare(sample, 1340, sum(named[200:]) / 1340)

    reach = Z95 * powered.variance(powered.weight) ** 0.5
    found = [powered.value, powered.value - reach, powered.value + reach]
    assert found == pytest.approx(expected, abs=1e-9)


def test_a_useless_judge_leaves_the_experts_own_interval():
    sample = {(True, True): 5, (True, False): 15, (False, True): 20, (False, False): 60}
    assert vars(PoweredShare(sample, 900, 0.4).estimate()) == pytest.approx(vars(wilson(20, 100)))


def test_a_stage_that_the_sample_never_saw_keeps_a_wide_interval():
    estimate = PoweredShare({(False, False): 50}, 1000, 0.02).estimate()
    assert (estimate.value, estimate.high) == (0, pytest.approx(wilson(0, 50).high))


def test_a_judge_without_a_seen_error_is_not_taken_for_perfect():
    powered = PoweredShare({(True, True): 2, (False, False): 48}, 5000, 0.04)
    assert 50 < powered.effective_size < 100


def test_unjudgeable_cases_in_the_sample_offset_their_like_among_the_others():
    sample = {(True, True): 40, (False, False): 120, (None, True): 40}
    assert PoweredShare(sample, 2000, 0.4).value == pytest.approx(0.25)


@given(
    st.lists(st.integers(0, 40), min_size=6, max_size=6).filter(lambda counts: sum(counts[:4])),
    st.integers(0, 2000),
    st.floats(0, 1),
)
def test_any_table_gives_an_interval_around_its_value(counts, others, share):
    sample = dict(zip(product((True, False, None), (True, False)), counts, strict=True))
    estimate = PoweredShare(sample, others, round(share * others) / max(others, 1)).estimate()
    assert -1e-12 <= estimate.low <= estimate.value <= estimate.high <= 1 + 1e-12
    assert estimate.high > estimate.low
