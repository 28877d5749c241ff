from diagnostics.core.diagnosis import Standing
from diagnostics.core.evaluators.panels import discuss
from diagnostics.core.evaluators.protocols import Protocol
from tests.diagnostics.core.evaluators.judging import boat_case, panel_of, panelist
from tests.scripted_server import finds, in_turn, opinion


def meet(*scripts, protocol=Protocol.WHOLE_TRACE, rounds=3):
    panel = [panelist(script, f"famous-{n}") for n, script in enumerate(scripts)]
    judgement = discuss(boat_case(), panel_of(*panel, protocol=protocol, rounds=rounds))
    return judgement, [judge.chat.requests for judge in panel]


def test_judges_who_agree_need_one_round_a_stage():
    judgement, asked = meet(finds("2.3"), finds("2.3"), protocol=Protocol.STAGED)
    assert (judgement.diagnosis.outcome, judgement.split) == ("2.3", False)
    assert list(map(len, asked)) == [3, 3]


def test_a_judge_reads_the_others_without_their_names_and_can_come_round():
    judgement, asked = meet(in_turn(opinion("1.1"), opinion("3.1")), finds("3.1"))
    assert (judgement.diagnosis.outcome, judgement.split) == ("3.1", False)
    assert list(map(len, asked)) == [2, 2]
    assert 'judge 2 chose "3.1"' in asked[0][1].text
    assert 'judge 1 chose "1.1"' in asked[1][1].text
    assert "famous" not in asked[0][1].text


def test_after_the_last_round_those_who_see_a_fault_outvote_a_pass():
    judgement, asked = meet(finds("4.1"), finds("1.3"), finds("1.1"), protocol=Protocol.STAGED)
    assert (judgement.diagnosis.outcome, judgement.split, judgement.tie) == ("1.3", True, True)
    assert [ballot.diagnosis.outcome for ballot in judgement.ballots] == [None, "1.3", "1.1"]
    assert list(map(len, asked)) == [4, 4, 4]


def test_a_judge_who_fails_later_keeps_its_valid_opinion():
    judgement, _ = meet(finds("1.1"), in_turn(opinion("3.1"), "garbage"), finds("3.1"), rounds=2)
    assert (judgement.diagnosis.outcome, judgement.diagnosis.confidence) == ("3.1", 2 / 3)


def test_a_discussion_needs_a_quorum():
    assert meet(finds("1.1"), finds("1.1"), in_turn("garbage"))[0].diagnosis.outcome == "1.1"
    judgement, _ = meet(finds("1.1"), in_turn("garbage"), in_turn("garbage"))
    assert judgement.diagnosis.standing is Standing.UNSCORED
    assert "No quorum" in judgement.diagnosis.reasoning
