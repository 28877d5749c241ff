from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from annotations.core.statistics.agreement import cohen_kappa, measure_agreement

KRIPPENDORFF_RATERS = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
FLEISS_COUNTS = [
    [0, 0, 0, 0, 14],
    [0, 2, 6, 4, 2],
    [0, 0, 3, 5, 6],
    [0, 3, 9, 2, 0],
    [2, 2, 8, 1, 1],
    [7, 7, 0, 0, 0],
    [3, 2, 6, 3, 0],
    [2, 5, 3, 2, 2],
    [6, 5, 2, 1, 0],
    [0, 2, 2, 3, 7],
]


def measure(cases):
    return measure_agreement(Counter(map(tuple, cases)))


def test_alpha_matches_krippendorffs_example_with_missing_ratings():
    cases = ["".join(case).replace(".", "") for case in zip(*KRIPPENDORFF_RATERS, strict=True)]
    alpha = measure(cases).alpha
    assert (alpha.value, alpha.n) == (pytest.approx(904 / 1216), 11)


def test_fleiss_matches_the_reference_value():
    cases = ["".join(str(kind) * n for kind, n in enumerate(row)) for row in FLEISS_COUNTS]
    assert round(measure(cases).fleiss.value, 6) == 0.209931


@settings(max_examples=25)
@given(st.lists(st.text("abc", min_size=3, max_size=3), max_size=30))
def test_fleiss_matches_statsmodels(cases):
    cases = [*cases, "aab", "ccc"]
    table, _ = aggregate_raters([list(case) for case in cases])
    assert measure(cases).fleiss.value == pytest.approx(fleiss_kappa(table))


@settings(max_examples=40)
@given(st.lists(st.text("abc", min_size=2, max_size=4), min_size=1, max_size=8))
def test_every_interval_holds_its_value_and_has_width(cases):
    found = measure([*cases, "ab"])
    for each in (found.raw, found.fleiss, found.alpha):
        assert -1 <= each.low <= each.value + 1e-9
        assert each.value - 1e-9 <= each.high <= 1
        assert each.high - each.low > 0.01


def test_raw_agreement_gives_every_case_the_same_weight():
    assert measure(["aa", "aab"]).raw.value == pytest.approx((1 + 1 / 3) / 2)


def test_in_a_large_sample_the_bootstrap_agrees_with_the_analytic_interval():
    found = measure_agreement({("a", "a"): 900, ("a", "b"): 200, ("b", "b"): 400}).fleiss
    analytic = cohen_kappa({(0, 0): 900, (0, 1): 100, (1, 0): 100, (1, 1): 400})
    assert (found.low, found.high) == pytest.approx((analytic.low, analytic.high), abs=0.004)


def test_the_same_ratings_in_any_order_give_the_same_interval():
    cases = ["aa"] * 60 + ["ab"] * 30 + ["bb"] * 25
    assert measure(cases) == measure(case[::-1] for case in reversed(cases))


def test_perfect_agreement_on_a_few_cases_is_not_certainty():
    alpha = measure(["aa", "bb"] * 3).alpha
    assert alpha.value == 1
    assert alpha.low < 0.5


def test_chance_correction_is_undefined_when_every_label_is_the_same():
    found = measure(["aa"] * 5)
    assert found.raw.value == 1
    assert "every label is the same" in found.fleiss.reason
    assert "every label is the same" in found.alpha.reason


def test_lone_ratings_define_nothing():
    assert measure(["a", "b"]).raw.reason == "no case has two labels to compare"
