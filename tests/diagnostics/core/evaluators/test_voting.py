from itertools import product
from unittest.mock import patch

import pytest

from diagnostics.core.diagnosis import Diagnosis, Judgement, Standing, unscored
from diagnostics.core.evaluators.panels import vote
from tests.diagnostics.core.evaluators.judging import panel_of, panelist

SAID = {"failed": unscored("Timed out."), "?": Diagnosis(standing=Standing.UNDETERMINED)}
JUDGES = [panelist(None, f"j{n}") for n in range(5)]


def poll(*votes, stop_early=False):
    judgements = [Judgement(SAID.get(said) or Diagnosis(outcome=said)) for said in votes]
    panel = panel_of(*JUDGES[: len(votes)], stop_early=stop_early)
    with patch("diagnostics.core.evaluators.panels.judge_alone", side_effect=judgements):
        return vote(None, panel)


@pytest.mark.parametrize(
    ("votes", "outcome", "split", "tie"),
    [
        (["1.1", "1.1", "1.1"], "1.1", False, False),
        (["1.1", "correct", "correct"], "correct", True, False),
        (["3.1", "1.1", "4.2"], "3.1", True, True),
        (["4.2", "3.1", "1.1", "1.1", "3.1"], "3.1", True, True),
        (["failed", "1.1", "1.1"], "1.1", False, False),
        (["1.1", "?", "?"], None, True, False),
    ],
)
def test_the_plurality_wins_and_a_tie_goes_to_the_earliest_judge(votes, outcome, split, tie):
    judgement = poll(*votes)
    assert (judgement.diagnosis.outcome, judgement.split, judgement.tie) == (outcome, split, tie)


def test_failures_are_not_votes():
    judgement = poll("failed", "correct", "failed")
    assert judgement.diagnosis.standing is Standing.UNSCORED
    assert "j2: Timed out." in judgement.diagnosis.reasoning


def test_confidence_is_the_winners_share_of_the_valid_votes():
    assert poll("1.1", "1.1", "1.1", "3.1", "failed").diagnosis.confidence == 0.75


def test_stopping_early_saves_votes_and_never_changes_the_result():
    assert len(poll("1.1", "1.1", "3.1", stop_early=True).ballots) == 2
    assert len(poll("failed", "failed", "3.1", stop_early=True).ballots) == 2
    for size in range(2, 6):
        for votes in product(["1.1", "3.1", "?", "failed"], repeat=size):
            early, full = poll(*votes, stop_early=True), poll(*votes)
            assert early.diagnosis.standing is full.diagnosis.standing
            assert (early.diagnosis.outcome, early.tie) == (full.diagnosis.outcome, full.tie)
