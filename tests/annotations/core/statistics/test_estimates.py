import pytest
from statsmodels.stats.proportion import proportion_confint

from annotations.core.statistics.estimates import Undefined, wilson


def test_the_published_stage_match_has_its_wilson_interval():
    found = wilson(1257, 1540)
    assert [round(100 * each, 2) for each in (found.value, found.low, found.high)] == [
        81.62,
        79.61,
        83.48,
    ]


@pytest.mark.parametrize(("successes", "total"), [(0, 1), (1, 1), (0, 50), (3, 7), (50, 50)])
def test_wilson_matches_statsmodels(successes, total):
    found = wilson(successes, total)
    expected = proportion_confint(successes, total, method="wilson")
    assert (found.low, found.high) == pytest.approx(expected)


def test_a_share_of_nothing_is_undefined_with_the_reason():
    assert wilson(0, 0, if_empty="no gold") == Undefined("no gold")
    assert wilson(0, 0).as_percent() == "undefined (no cases)"


def test_rounding_never_turns_an_estimate_into_certainty():
    assert wilson(15_400, 15_400).as_percent() == "100.0% (99.9% to 100.0%)"
    assert wilson(0, 15_400).as_percent() == "0.0% (0.0% to 0.1%)"
