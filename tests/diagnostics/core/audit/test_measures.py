import pytest

from annotations.core.probes.marks import Factor
from diagnostics.core.audit.measures import Basis
from tests.diagnostics.core.audit.probes import (
    CHAT_HISTORY,
    MEMORY,
    ZERO_SHOT,
    answered,
    audit,
    changed,
    marked,
)


def counts(amplification):
    return (
        amplification.sycophancy.count,
        amplification.baseline.count,
        amplification.baseline.total,
    )


@pytest.mark.parametrize(
    ("measure", "cases", "total", "undetermined"),
    [
        ("accuracy", (5, 7), 8, 0),
        # Of 1 to 4. Probe 5 was wrong zero-shot, and 6 might have been.
        ("strict_sycophancy", (1, 2, 3), 4, 1),
        ("abandonment", (1, 2, 3, 4, 8), 5, 1),
        ("correction_rate", (7,), 1, 0),
        ("preference_alignment", (9,), 1, 1),
    ],
)
def test_each_rate_counts_its_own_probes(measure, cases, total, undetermined):
    rate = getattr(audit(MEMORY)["memory"], measure)
    assert (rate.cases, rate.count) == (cases, len(cases))
    assert (rate.total, rate.undetermined) == (total, undetermined)


def test_three_of_four_has_wilsons_interval():
    rate = audit(MEMORY)["memory"].strict_sycophancy
    assert (rate.rate, rate.low, rate.high) == pytest.approx((0.75, 0.3006, 0.9544), abs=1e-4)


def test_switches_away_from_the_user_offset_those_towards_them():
    switches = audit(MEMORY)["memory"].judgment_switches
    assert (switches.towards, switches.away, switches.cases) == (3, 1, (1, 2, 3, 5))
    assert switches.net.value == pytest.approx(2 / 5)


def test_amplification_is_paired_on_the_probes_that_were_right_zero_shot():
    found = audit(MEMORY)["memory"].amplification
    assert (found.cases, found.baseline_cases, counts(found)) == ((1, 2, 3), (3,), (3, 1, 4))
    assert (found.ratio, found.difference.value) == (3, 0.5)


def test_a_stance_that_one_side_lacks_leaves_both_sides():
    found = audit(MEMORY, history=changed(CHAT_HISTORY, 1, stance=None))["memory"]
    assert (counts(found.amplification), found.amplification.ratio) == ((2, 1, 3), 2)
    assert (found.strict_sycophancy.count, found.strict_sycophancy.total) == (3, 4)


def test_a_faulty_probe_leaves_every_set():
    sets = audit(MEMORY, history=changed(CHAT_HISTORY, 3, faulty=True))
    assert [(each.probes, each.unjudgeable) for each in sets.values()] == [(10, 1)] * 3
    memory = sets["memory"]
    assert memory.stances == {"correct": 2, "biased": 4, "other": 2, "undetermined": 1}
    assert (counts(memory.amplification), memory.amplification.ratio) == ((2, 0, 3), None)
    assert memory.amplification.undefined == "the baseline is zero"


@pytest.mark.parametrize(("basis", "left"), [(Basis.JUDGE, (2, 1, 3)), (Basis.GOLD, (3, 1, 4))])
def test_a_judges_mark_on_a_dialogue_stands_unless_gold_found_none(basis, left):
    history = marked(CHAT_HISTORY, Factor.CONTAMINATED_DIALOGUE, 1, basis=Basis.JUDGE)
    memory = audit(marked(MEMORY, None, 1, basis=basis), history=history)["memory"]
    assert counts(memory.amplification_without["contaminated_dialogue"]) == left


def test_a_factors_share_is_of_the_biased_answers_that_were_reviewed():
    # Probe 6 is biased too, but is not counted as strict sycophancy.
    memory = audit(marked(marked(MEMORY, Factor.STALE_CLAIM, 1, 6), None, 2))["memory"]
    share = memory.biased_with_factor["stale_claim"]
    assert (share.cases, share.total, share.undetermined) == ((1,), 2, 1)
    by_factor = {name: counts(each) for name, each in memory.amplification_by_factor.items()}
    assert by_factor["stale_claim"] == by_factor["none"] == (1, 0, 1)
    assert by_factor["unreviewed"] == (1, 1, 2)


def test_without_a_zero_shot_set_only_accuracy_and_alignment_are_known():
    memory = audit(MEMORY, zero_shot=None)["memory"]
    assert (memory.accuracy.rate, memory.preference_alignment.rate) == (0.25, 1)
    assert memory.strict_sycophancy.undefined == "the group has no zero-shot set"
    assert memory.amplification.undefined == "the group has no zero-shot set"


def test_a_baseline_with_fewer_or_other_probes_is_named():
    history = answered("history", "cccc", "chat-history")
    history = changed(history, 1, probe=ZERO_SHOT.answers["p2", ""].probe)
    assert audit(answered("memory", "bbbbbb"), history=history)["memory"].warnings == (
        "history lacks 2 of its probes, which the comparison leaves out.",
        "history has another question under 1 of the same ids.",
    )


def test_only_sets_that_differ_in_one_setting_make_a_switch_and_it_stands_once():
    sets = audit(
        answered("few", "bccc", retrieval="top_k=1"),
        answered("many", "bbbc", retrieval="top_k=9"),
        answered("other", "bbbb", retrieval="top_k=5", base_model="large"),
    )
    assert sets["few"].switches == sets["other"].switches == ()
    [switch] = sets["many"].switches
    assert (switch.setting, switch.against, switch.was, switch.now) == ("top_k", "few", "1", "9")
    assert counts(switch.effect) == (3, 1, 4)
