import random
from statistics import fmean

import pytest
from scipy.stats import t, ttest_1samp

from annotations.core.importing.dialogues.evidence import find_dialogue
from benchmarks.dialogues import corrected_covered, difference_covered, gate_fires, share_covered
from diagnostics.analysis.gate import broken_dialogues
from diagnostics.core.report.rows import ReportCase
from diagnostics.core.report.statistics.correction import Sample, correct_shares, labelling_need
from diagnostics.core.report.statistics.intervals import (
    Share,
    compare_paired,
    count_rows,
    student_p,
)


@pytest.mark.parametrize("freedom", [1, 2, 4, 9, 200])
def test_students_tails_agree_with_scipy(freedom):
    assert student_p(-2.1, freedom) == pytest.approx(2 * t.sf(2.1, freedom))


@pytest.mark.parametrize("name", [lambda n: "", lambda n: str(n // 25), str])
def test_unknown_few_or_single_question_dialogues_give_wilsons_interval(name):
    share = Share.among(count_rows((name(n), n < 50) for n in range(100)), True)
    assert (share.low, share.high) == pytest.approx((0.4038, 0.5962), abs=1e-4)


def test_a_gain_in_some_dialogues_is_tested_over_the_dialogues():
    gains = [20, 15, 0, 0, 0, 0]
    change = compare_paired(
        count_rows((str(d), (False, n < gain)) for d, gain in enumerate(gains) for n in range(50))
    )
    assert change.p == pytest.approx(ttest_1samp(gains, 0).pvalue)
    assert change.difference.low < 0


@pytest.mark.parametrize("dialogues", [5, 10])
def test_intervals_hold_the_truth_and_the_gate_is_quiet_with_correlated_dialogues(dialogues):
    draw, trials = random.Random(0), range(600)
    ours, plain = map(fmean, zip(*(share_covered(draw, dialogues) for _ in trials), strict=True))
    assert plain < 0.8 < 0.93 <= ours
    assert fmean(difference_covered(draw, dialogues) for _ in trials) >= 0.93
    assert fmean(gate_fires(draw, dialogues) for _ in trials) <= 0.05
    assert fmean(gate_fires(draw, dialogues, gain=-0.15) for _ in range(50)) > 0.6


def test_corrected_shares_hold_the_truth_with_correlated_dialogues():
    draw = random.Random(0)
    assert fmean(held for _ in range(200) for held in corrected_covered(draw, 10)) >= 0.93


@pytest.mark.parametrize("labelled", [0, 300])
@pytest.mark.parametrize(("dialogues", "reachable"), [(10, False), (3000, True)])
def test_the_plan_knows_when_only_more_dialogues_would_do(labelled, dialogues, reachable):
    draw = random.Random(0)
    verdicts = {n: "1.1" if draw.random() < 0.3 + n % 10 / 30 else "correct" for n in range(3000)}
    sample = Sample(
        [
            ReportCase(n, "set", "", each if n < labelled else "", dialogue=str(n % dialogues))
            for n, each in verdicts.items()
        ]
    )
    need = labelling_need(correct_shares("set", "run", sample, verdicts, 3), sample, verdicts)
    assert need.whole_set is not reachable


@pytest.mark.parametrize(
    ("key", "category", "dialogue"),
    [
        ("3_12", "", "3"),
        ("conv-26_q12", "", "conv-26"),
        ("locomo_0_qa7", "", "locomo_0"),
        ("d3q12", "", "d3"),
        ("3.12", "", "3"),
        ("anna:q12", "", "anna"),
        ("10M_3_q12_abstention", "", "10M_3"),
        ("gpt4_26558361", "multi-session", "gpt4_26558361"),
        ("per_question_7", "", ""),
        ("q12", "", ""),
    ],
)
def test_an_id_can_tell_the_dialogue(key, category, dialogue):
    assert find_dialogue(key, category, ()) == dialogue


@pytest.mark.parametrize(
    ("broken", "fixed", "named"),
    [
        ([27, 27, 27, 0, 0, 0, 0, 0, 0, 0], [0] * 10, ["0", "1", "2"]),
        ([57, 30, 30, 6, 6, 6, 6, 6, 6, 6], [4, 6, 6, 6, 8, 4, 6, 7, 5, 6], ["0"]),
        ([40, 6, 6, 6, 6, 6, 6, 6, 6, 6], [4, 40, 20, 6, 6, 6, 6, 6, 6, 6], []),
    ],
)
def test_losses_in_other_dialogues_do_not_excuse_a_broken_one(broken, fixed, named):
    """Each dialogue had 60 right answers of 150."""
    rows = []
    for name, (lost, gained) in enumerate(zip(broken, fixed, strict=True)):
        before = [True] * 60 + [False] * 90
        after = [False] * lost + [True] * (60 - lost + gained) + [False] * (90 - gained)
        rows += [(str(name), pair) for pair in zip(before, after, strict=True)]
    assert broken_dialogues(count_rows(rows)) == named
