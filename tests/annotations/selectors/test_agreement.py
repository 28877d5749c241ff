from annotations.core.labelling.agreement import confusions, pair_agreements
from annotations.models import Unblinding
from annotations.selectors.agreement import rounds_of
from tests.builders import add_cases, label, member

UNJUDGEABLE = {"outcome": "unjudgeable", "unjudgeable_reason": "wrong_reference"}


def label_all(study, people, *outcomes, trace_set="default"):
    [case] = add_cases(study, trace_set=trace_set)
    for person, outcome in zip(people, outcomes, strict=False):
        label(person, case, **(UNJUDGEABLE if outcome == "u" else {"outcome": outcome}))
    return case


def test_a_change_of_position_does_not_raise_agreement(study, ann, bob):
    case = label_all(study, [ann, bob], "1.1", "3.1")
    Unblinding.objects.create(case=case, user=bob.user)
    label(bob, case, "1.1")
    assert case.gold.resolution == "consensus"
    assert rounds_of(study)[0].agreement.by_stage.raw.value == 0


def test_labels_of_one_stage_agree_by_stage_only(study, ann, bob):
    label_all(study, [ann, bob], "1.1", "1.2")
    label_all(study, [ann, bob], "correct", "correct")
    found, [pair] = rounds_of(study)[0].agreement, pair_agreements(rounds_of(study)[0].blind)
    assert (found.by_stage.raw.value, found.by_label.raw.value) == (1, 0.5)
    assert (pair.first, pair.second, pair.cases) == ("ann", "bob", 2)
    assert (pair.kappa_by_stage.value, round(pair.kappa_by_label.value, 3)) == (1, 0.333)


def test_unjudgeable_labels_are_counted_and_left_out_of_rates(study, ann, bob):
    study.labels_per_case = 3
    study.save()
    people = [ann, bob, member(study, "cy", "annotator")]
    for outcomes in (["1.1", "1.1", "u"], ["u", "u", "2.1"], ["3.1"] * 3, ["4.1"]):
        label_all(study, people, *outcomes)
    found = rounds_of(study)[0].agreement
    assert (found.by_label.raw.value, found.cases_by_raters) == (1, {2: 1, 3: 1})
    assert (found.unjudgeable_labels, found.unjudgeable_cases, found.single_cases) == (3, 1, 1)
    assert "differ in their number of labels" in found.notes[-1]


def test_agreement_can_be_narrowed_to_a_set(study, ann, bob):
    label_all(study, [ann, bob], "1.1", "3.1")
    other = label_all(study, [ann, bob], "1.1", "1.1", trace_set="other").trace_set
    assert rounds_of(study, other)[0].agreement.by_label.raw.value == 1


def test_confusions_ignore_who_said_what_and_come_most_frequent_first(study, ann, bob):
    for outcomes in (["1.1", "correct"], ["3.1", "1.1"], ["1.1", "3.1"], ["2.1", "2.1"]):
        label_all(study, [ann, bob], *outcomes)
    found = confusions(rounds_of(study)[0].blind)
    assert found == [("1.1", "3.1", 2), ("correct", "1.1", 1)]
