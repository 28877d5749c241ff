from collections import Counter

import pytest

from diagnostics.core.report.rows import Checker, ReportCase
from diagnostics.core.report.sections.profiles import profile_section
from diagnostics.core.report.statistics.accounting import account_for
from diagnostics.core.report.statistics.profiles import build_profile


def profile(counts, unrecorded=()):
    outcomes = dict(enumerate(Counter(counts).elements()))
    cases = [ReportCase(pk, "set", "", "") for pk in outcomes]
    account = account_for(cases, outcomes, Checker.JUDGE, {})
    return build_profile("set", "run", account, cases, outcomes, unrecorded)


def test_the_funnel_narrows_stage_by_stage_to_the_accuracy():
    found = profile({"correct": 5, "1.1": 3, "1.2": 1, "3.1": 2, "undetermined": 1})
    steps = {
        stage: (step.lost.count, step.lost.total, step.intact.count)
        for stage, step in found.funnel.items()
    }
    assert steps == {
        "undetermined": (1, 12, 11),
        "1": (4, 11, 7),
        "2": (0, 7, 7),
        "3": (2, 7, 5),
        "4": (0, 5, 5),
    }
    assert found.funnel["4"].intact == found.accuracy


@pytest.mark.parametrize(
    ("counts", "ending"),
    [
        ({"1.1": 5, "3.1": 10, "3.2": 20}, "its commonest class is 3.2 Outranked."),
        ({"1.1": 9, "3.1": 10}, "could be chance."),
        ({"1.1": 20, "undetermined": 30}, "has a wide range."),
        (
            {"correct": 3, "undetermined": 3},
            "undetermined for 3 of 3 failures, so each stage's share has a wide range.",
        ),
        ({"correct": 3}, "every answer is correct."),
    ],
)
def test_a_bottleneck_is_named_only_as_firmly_as_the_cases_allow(counts, ending):
    assert profile_section(profile(counts), "gold", ()).summary.endswith(ending)


@pytest.mark.parametrize(
    ("unrecorded", "rival"), [((), "2"), (("2",), "3"), (("2", "3", "4"), None)]
)
def test_a_stage_that_was_not_recorded_is_no_rival(unrecorded, rival):
    assert profile({"1.1": 2}, unrecorded).bottleneck.rival == rival
