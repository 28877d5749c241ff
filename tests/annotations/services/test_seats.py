import random
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from annotations.core.errors import Conflict, Forbidden
from annotations.models import Case, Label, Seat, Source, Tally, TraceSet
from annotations.selectors.own_work import skipped_cases
from annotations.selectors.queue import Progress, progress
from annotations.services.seats import claim_next_case, keep_seat, restore_skipped, skip_case
from tests.builders import add_cases, decide, label, member, record
from tests.threads import in_threads


@pytest.fixture
def cat(study):
    return member(study, "cat", "annotator")


def expire_leases():
    past = timezone.now() - timedelta(seconds=1)
    Seat.objects.exclude(lease_expires_at=None).update(lease_expires_at=past)


def claim(access):
    return claim_next_case(access=access)


def test_cases_come_in_shuffle_order_and_a_held_one_comes_again(study, ann):
    cases = sorted(add_cases(study, 5), key=lambda case: case.shuffle_rank)
    assert claim(ann) == claim(ann) == cases[0]
    label(ann, cases[0], "1.1")
    assert claim(ann) == cases[1]


def test_a_case_takes_no_more_annotators_than_it_has_seats(study, ann, bob, cat):
    [case] = add_cases(study)
    assert [claim(ann), claim(bob), claim(cat)] == [case, case, None]
    with pytest.raises(Conflict, match="no seat"):
        label(cat, case, "1.1")


def test_an_expired_lease_frees_its_seat(study, ann, bob, cat):
    [case] = add_cases(study)
    claim(ann)
    label(bob, case, "1.1")
    expire_leases()
    assert claim(cat) == case
    assert not keep_seat(access=ann, case=case)
    with pytest.raises(Conflict, match="lease ran out"):
        label(ann, case, "1.1")


def test_a_late_label_is_stored_while_nobody_needed_the_seat(study, ann, bob):
    [case] = add_cases(study)
    claim(ann)
    expire_leases()
    label(bob, case, "1.1")
    label(ann, case, "1.1")
    assert case.labels.count() == 2


def test_reading_on_keeps_the_seat(study, ann, bob, cat):
    [case] = add_cases(study)
    claim(ann), claim(bob)
    expire_leases()
    assert keep_seat(access=ann, case=case)
    assert keep_seat(access=bob, case=case)
    assert claim(cat) is None


def test_a_skipped_case_goes_to_others_and_can_be_taken_up_again(study, ann):
    [case] = add_cases(study)
    skip_case(access=ann, case=claim(ann))
    assert (claim(ann), skipped_cases(ann).count()) == (None, 1)
    assert not case.seats.exclude(annotator=None).exists()
    restore_skipped(access=ann)
    assert claim(ann) == case


def test_unqueued_sets_categories_and_hidden_imports_are_not_handed_out(study, ann):
    add_cases(study, trace_set="parked")
    add_cases(study, [record("q9", category="adversarial")])
    TraceSet.objects.filter(name="parked").update(queued=False)
    study.excluded_categories = ["adversarial"]
    assert (claim(ann), progress(ann)) == (None, Progress(done=0, left=0))
    [hidden] = add_cases(study)
    Source.objects.filter(pk=hidden.source_id).update(published=False)
    assert claim(ann) is None


def test_a_decided_case_leaves_the_queue_but_a_label_under_way_is_kept(study, ann, bob, judy):
    [case] = add_cases(study)
    claim(ann)
    decide(judy, case, "3.1")
    assert claim(bob) is None
    label(ann, case, "1.1")
    assert (case.labels.count(), Case.objects.get().gold.outcome) == (1, "3.1")


def test_progress_counts_what_this_annotator_can_still_label(study, ann, bob, cat):
    first, second, _ = add_cases(study, 3)
    label(ann, first, "1.1")
    label(bob, second, "1.1"), label(cat, second, "1.1")
    assert (progress(ann), progress(bob)) == (Progress(1, 1), Progress(1, 2))


def test_only_annotators_get_seats(study, judy):
    with pytest.raises(Forbidden):
        claim(judy)


@pytest.mark.django_db(transaction=True)
def test_twenty_annotators_at_once_never_overfill_a_case(study):
    study.labels_per_case = 3
    add_cases(study, 30)
    team = [member(study, f"annotator{n}", "annotator") for n in range(20)]

    def work(access):
        outcomes = random.Random(access.user.username)
        while case := claim(access):
            label(access, case, outcomes.choice(["1.1", "correct"]))

    in_threads(work, team)
    assert list(Counter(Label.objects.values_list("case")).values()) == [3] * 30
    tally, statuses = Tally.objects.get(), Counter(Case.objects.values_list("status", flat=True))
    assert (tally.open, tally.disputed, tally.gold) == (0, statuses["disputed"], statuses["gold"])


@pytest.mark.django_db(transaction=True)
def test_one_person_asking_and_saving_many_times_at_once_makes_one_label(study, ann):
    add_cases(study, 8)
    [case] = set(in_threads(claim, [ann] * 8))
    in_threads(lambda own: label(ann, own, "1.1"), [Case.objects.get(pk=case.pk) for _ in range(8)])
    assert (Label.objects.count(), case.history.count()) == (1, 1)
