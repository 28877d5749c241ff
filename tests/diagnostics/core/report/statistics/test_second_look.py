from random import Random
from statistics import fmean

import pytest

from diagnostics.core.report.rows import Look, ReportCase
from diagnostics.core.report.statistics.reviews import draw, is_suspect, look_findings


def findings(gold, suspects, results, **runs):
    cases = [ReportCase(pk, "set", "", outcome) for pk, outcome in gold.items()]
    return look_findings(Look("look", list(runs), gold, suspects, results), cases, runs)


@pytest.mark.parametrize(
    ("verdicts", "suspect"),
    [
        (["1.1", "1.3"], True),
        (["correct"], True),
        (["1.1", "1.1", "undetermined"], True),
        (["1.1", "undetermined"], False),
        (["1.1", "1.1", "4.1"], False),
        (["2.1", "2.1"], False),
        (["wrong"], False),
        ([], False),
    ],
)
def test_a_suspect_is_a_case_whose_runs_agree_on_another_stage(verdicts, suspect):
    assert is_suspect("2.3", verdicts) is suspect


def test_a_place_in_the_order_does_not_tell_a_suspect():
    random = Random(1)
    draws = [draw(range(40), {0, 1, 2}, random) for _ in range(2000)]
    assert {(len(set(each)), {0, 1, 2} <= set(each)) for each in draws} == {(6, True)}
    for place in range(6):
        assert fmean(each[place] < 3 for each in draws) == pytest.approx(0.5, abs=0.04)
    assert sorted(draw(range(4), {0, 1, 2}, random)) == [0, 1, 2, 3]


def test_each_stratum_counts_by_its_size():
    gold = dict.fromkeys(range(20), "2.3")
    verdicts = gold | dict.fromkeys(range(4), "1.1")
    results = {0: "1.1", 1: "1.1", 2: "1.1", 3: "2.3", 4: "4.1", 5: "2.3", 6: "2.3", 7: "2.3"}
    found = findings(gold, {0, 1, 2, 3}, results, judge=verdicts)
    # 3 suspects and a quarter of the 16 others. Wilson gives 5.3% to 66.4% for a quarter of 5.
    wrong = found.wrong_gold
    assert (wrong.value, wrong.low, wrong.high) == pytest.approx((0.35, 0.193, 0.681), abs=0.001)
    score = found.stage_match["judge"]
    assert [(each.count, each.total) for each in score.values()] == [(16, 20), (18, 20)]


def test_suspects_alone_give_no_estimate():
    found = findings({0: "2.3", 1: "2.3"}, {0}, {0: "1.1"}, judge={0: "1.1", 1: "2.3"})
    assert found.wrong_gold.reason == "too few cases reviewed"


@pytest.mark.parametrize("finished", [1, 0.5])
def test_the_estimate_is_unbiased_and_its_interval_holds_the_truth(finished):
    """Of 200 cases, 12 of the 20 suspects have wrong gold, and 18 of the others."""
    random, suspects = Random(7), set(range(20))
    gold = dict.fromkeys(range(200), "2.3")
    truth = gold | dict.fromkeys([*range(12), *range(20, 38)], "1.1")
    trials, pooled = [], []
    for _ in range(600):
        drawn = draw(gold, suspects, random)[: int(40 * finished)]
        trials.append(findings(gold, suspects, {pk: truth[pk] for pk in drawn}).wrong_gold)
        pooled.append(fmean(truth[pk] != gold[pk] for pk in drawn))
    assert fmean(pooled) == pytest.approx(0.35, abs=0.02), "without weights it is far too high"
    assert fmean(each.value for each in trials) == pytest.approx(0.15, abs=0.008)
    assert fmean(each.low <= 0.15 <= each.high for each in trials) >= 0.93
