from datetime import timedelta

import pytest
from django.utils import timezone

from annotations.core.errors import Conflict, Forbidden, Refused
from annotations.models import Gold, Label, Seat, Source, Study, Tally
from annotations.selectors.queue import queued_cases
from annotations.services.cases import required_labels
from annotations.services.seats import claim_next_case
from annotations.services.settings import change_settings, mark_practice
from tests.builders import add_cases, decide, label, member, record


def tally():
    return Tally.objects.values_list("open", "disputed", "gold").get()


def test_raising_labels_per_case_reopens_all_but_decided_cases(study, ann, bob, judy, rhea):
    agreed, disputed, decided, _ = add_cases(study, 4)
    for case, second in ((agreed, "1.1"), (disputed, "3.1"), (decided, "3.1")):
        label(ann, case, "1.1")
        label(bob, case, second)
    decide(judy, decided, "3.1")

    moved = change_settings(access=rhea, labels_per_case=3)

    assert moved == {"gold to open": 1, "disputed to open": 1}
    assert (tally(), Label.objects.count(), Gold.objects.get().case) == ((3, 0, 1), 6, decided)
    label(member(study, "cy", "annotator"), agreed, "1.1")
    assert Gold.objects.get(case=agreed).resolution == "unanimous"


def test_lowering_it_again_brings_gold_and_disputes_back(study, ann, bob, rhea):
    for case, second in zip(add_cases(study, 2), ("1.1", "3.1"), strict=True):
        label(ann, case, "1.1")
        label(bob, case, second)
    change_settings(access=rhea, labels_per_case=4)

    moved = change_settings(access=rhea, labels_per_case=1)

    assert moved == {"open to gold": 1, "open to disputed": 1}
    assert (tally(), Label.objects.count(), Seat.objects.count()) == ((0, 1, 1), 4, 4)


@pytest.mark.parametrize("minutes_left", [5, -5])
def test_somebody_at_work_can_still_save_after_a_lowering(study, ann, bob, rhea, minutes_left):
    [case] = add_cases(study)
    label(ann, case, "1.1")
    claim_next_case(access=bob)
    until = timezone.now() + timedelta(minutes=minutes_left)
    Seat.objects.filter(annotator=bob.user).update(lease_expires_at=until)

    change_settings(access=rhea, labels_per_case=1)
    assert Gold.objects.get().resolution == "single"
    label(bob, case, "3.1")

    assert tally() == (0, 1, 0)


def test_a_new_seat_never_takes_the_number_of_a_remaining_one(study, ann, rhea):
    [case] = add_cases(study)
    case.seats.filter(number=2).update(annotator=ann.user, lease_expires_at=timezone.now())

    change_settings(access=rhea, labels_per_case=1)
    change_settings(access=rhea, labels_per_case=3)

    assert sorted(case.seats.values_list("number", flat=True)) == [2, 3, 4]


def test_a_new_overlap_seats_cases_as_an_import_would(study, rhea, monkeypatch):
    monkeypatch.setattr("annotations.services.settings.FitSeats.cases_a_step", 7)
    add_cases(study, 60)

    change_settings(access=rhea, labels_per_case=3, overlap=50)

    for case in study.cases.all():
        assert case.seats.count() == case.required_labels == required_labels(study, case.public_id)
    assert set(study.cases.values_list("required_labels", flat=True)) == {1, 3}


def test_sets_and_categories_leave_the_queue_and_return(study, rhea):
    kept, _ = add_cases(study, [record("a"), record("b", category="temporal")])
    [other] = add_cases(study, trace_set="other")

    change_settings(access=rhea, excluded_sets=[other.trace_set], excluded_categories=["temporal"])
    change_settings(access=rhea, name="Renamed")
    assert list(queued_cases(study)) == [kept]

    change_settings(access=rhea, excluded_sets=[], excluded_categories=[])
    assert queued_cases(study).count() == 3


@pytest.mark.parametrize("bad", [{"labels_per_case": 0}, {"overlap": 101}, {"lease_minutes": 0}])
def test_a_value_out_of_range_changes_nothing(study, rhea, bad):
    with pytest.raises(Refused, match=next(iter(bad))):
        change_settings(access=rhea, name="Renamed", **bad)

    assert study.name == Study.objects.get().name == "Pets"


def test_the_number_of_labels_waits_for_a_running_import(study, rhea):
    Source.objects.create(study=study, kind="traces", name="long.jsonl")
    change_settings(access=rhea, name="Renamed")

    with pytest.raises(Conflict, match="during an import"):
        change_settings(access=rhea, labels_per_case=3)

    assert Study.objects.values_list("name", "labels_per_case").get() == ("Renamed", 2)


def test_only_researchers_change_anything(ann):
    with pytest.raises(Forbidden):
        change_settings(access=ann, show_system=True)
    with pytest.raises(Forbidden):
        mark_practice(access=ann, case_ids=[], practice=True)


def test_a_paired_order_gives_every_set_the_same_questions_in_turn(study, rhea):
    def order(name):
        cases = study.cases.filter(trace_set__name=name).order_by("queue_position")
        return list(cases.values_list("source_key", flat=True))

    records = [record(f"q{number}") for number in range(20)]
    add_cases(study, records, trace_set="a"), add_cases(study, records, trace_set="b")
    unpaired = order("a")
    assert unpaired != order("b")
    change_settings(access=rhea, paired_order=True)
    add_cases(rhea.study, records[::-1], trace_set="c")
    assert order("a") == order("b") == order("c") != [each.id for each in records]
    change_settings(access=rhea, paired_order=False)
    assert order("a") == unpaired
