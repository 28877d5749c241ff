import random
from statistics import fmean

import pytest

from benchmarks.coverage import CELLS, LABEL_OF, Labelling, coverage, simulate
from diagnostics.core.report.rows import ReportCase
from diagnostics.core.report.statistics.correction import Sample, correct_shares

SHUFFLED = random.Random(0).sample(CELLS, len(CELLS))
VERDICTS = {rank: LABEL_OF[verdict] for rank, (_, verdict) in enumerate(SHUFFLED)}


def cases(labelled, *, disputed=(), imported=False):
    settled = set(labelled) - set(disputed)
    return [
        ReportCase(
            rank,
            "set",
            "temporal" if rank % 4 == 3 else "single-hop",
            LABEL_OF[gold] if rank in settled else "",
            rank in disputed,
            imported and rank in settled,
        )
        for rank, (gold, _) in enumerate(SHUFFLED)
    ]


def correct(rows, verdicts=VERDICTS, precision=3, unqueued=()):
    return correct_shares("set", "run", Sample(rows, unqueued), verdicts, precision)


@pytest.mark.parametrize("labelling", [Labelling.SHUFFLE, Labelling.REVIEW])
def test_intervals_cover_every_stage_and_are_narrower_than_the_experts_own(labelling):
    by_stage = simulate(labelling, studies=300)

    for trials in by_stage.values():
        assert coverage(trials, "corrected", "in_set") >= 0.93
        assert fmean(trial.narrower for trial in trials) > 0.05
    assert coverage(by_stage["1"], "raw", "in_set") < 0.5
    if labelling is Labelling.REVIEW:
        assert coverage(by_stage["0"], "all_gold", "in_set") < 0.8


def test_gold_beyond_the_first_open_case_changes_no_share():
    extraction = [rank for rank, (gold, _) in enumerate(SHUFFLED) if gold == 1 and rank > 200]

    padded = correct(cases([*range(200), *extraction]))

    assert padded.by_stage == correct(cases(range(200))).by_stage
    assert (padded.sample, padded.outside_sample) == (200, len(extraction))


def test_a_skipped_case_ends_the_sample():
    correction = correct(cases(set(range(200)) - {12}))
    assert (correction.sample, correction.outside_sample, correction.by_stage) == (12, 187, {})
    assert "too small: it has 12 of the 30" in correction.withheld


def test_disputes_widen_the_interval_to_hold_however_they_are_settled():
    disputed = [rank for rank in range(200) if SHUFFLED[rank][0] == 3][:8]

    pending, settled = correct(cases(range(200), disputed=disputed)), correct(cases(range(200)))

    assert (pending.sample, pending.disputed) == (200, 8)
    for stage, share in settled.by_stage.items():
        wide = pending.by_stage[stage].corrected
        assert wide.low <= share.corrected.low <= share.corrected.high <= wide.high


@pytest.mark.parametrize(
    ("rows", "verdicts", "reason"),
    [
        (cases(range(200), imported=True), VERDICTS, "not random: the gold was imported"),
        (cases(range(200), disputed=range(21)), VERDICTS, "21 are in dispute"),
        (cases(range(1540)), VERDICTS, "nothing to correct"),
        (cases(range(200)), dict(list(VERDICTS.items())[:500]), "no verdict on 1,040 of the"),
        (cases(range(200)), VERDICTS | dict.fromkeys(range(900, 940), "unscored"), "left 40 of"),
    ],
)
def test_it_gives_the_reason_in_place_of_a_number(rows, verdicts, reason):
    correction = correct(rows, verdicts)
    assert reason in correction.withheld
    assert (correction.by_stage, correction.more_cases) == ({}, None)


def test_a_category_outside_the_queue_is_outside_the_population():
    rows = cases(rank for rank in range(200) if rank % 4 != 3)

    correction = correct(rows, unqueued=["temporal"])

    assert (correction.sample, correction.population) == (150, 1155)
    assert correction.left_out == ("temporal",)
    assert correction.by_stage["0"].raw.total == 1155


def test_labelling_the_advised_number_of_cases_reaches_about_the_wanted_precision():
    more = correct(cases(range(200)), precision=3).more_cases

    shares = correct(cases(range(200 + more))).by_stage.values()

    widest = max(share.corrected.high - share.corrected.low for share in shares)
    assert widest / 2 == pytest.approx(0.03, abs=0.003)
    assert correct(cases(range(200)), precision=10).more_cases == 0
    assert correct(cases(range(200)), precision=1).more_cases is None


def test_only_gold_that_is_not_a_random_sample_carries_a_caveat():
    assert Sample(cases(range(200))).caveats == []
    assert Sample(cases(range(1540), imported=True)).caveats == []
    [caveat] = Sample(cases([*range(200), 900, 901])).caveats
    assert "202 of 1,540 cases and is not a random sample (2 outside it)" in caveat
