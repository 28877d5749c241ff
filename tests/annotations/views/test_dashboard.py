from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotations.core.labelling.assessment import Assessment
from annotations.models import HistoryEntry, Label, Seat
from annotations.selectors.gold import GoldProgress
from annotations.services.labels import save_label
from annotations.services.settings import change_settings
from annotations.services.studies import change_roles
from tests.builders import add_cases, label


@pytest.fixture
def dashboard(rhea, client_of):
    client = client_of(rhea)
    return lambda: client.get(reverse("study", args=["pets"]))


def test_it_counts_cases_and_the_labels_that_queued_ones_lack(study, ann, bob, rhea, dashboard):
    agreed, disputed, begun, _ = add_cases(study, 4)
    held, _ = add_cases(study, 2, trace_set="later")
    for case in (agreed, disputed, begun, held):
        label(ann, case, "1.1")
    label(bob, agreed, "1.1")
    label(bob, disputed, "3.1")
    change_settings(access=rhea, excluded_sets=[held.trace_set])

    page = dashboard()

    overview = page.context["overview"]
    assert overview.whole == GoldProgress(open=4, disputed=1, gold=1)
    assert [counts for _, counts in overview.sets] == [GoldProgress(2, 1, 1), GoldProgress(2)]
    assert page.context["throughput"].wanted == 3
    assert "2 open cases are held back" in page.text
    assert "no adjudicator" in page.text
    assert "Invite annotators" not in page.text


def test_the_labels_to_go_follow_the_overlap(study, rhea, dashboard):
    add_cases(study, 40)
    change_settings(access=rhea, overlap=50)

    assert 40 < dashboard().context["throughput"].wanted == Seat.objects.count() < 80


def test_throughput_leaves_out_old_and_imported_labels(study, ann, rhea, dashboard):
    _, yesterday, old, imported = (label(ann, case, "1.1") for case in add_cases(study, 4))
    for made, days in ((yesterday, 1), (old, 14)):
        Label.objects.filter(pk=made.pk).update(labelled_at=timezone.now() - timedelta(days=days))
    HistoryEntry.objects.create(
        case=imported.case, kind="labelled", actor=ann.user, details={"source": "labels.csv"}
    )
    change_roles(access=rhea, user=ann.user, roles=[])

    page = dashboard()

    throughput = page.context["throughput"]
    assert [labels for _, labels in throughput.days] == [0] * 12 + [1, 1]
    assert [(each.annotator, each.labels, each.recent) for each in throughput.people] == [
        ("ann", 4, 2)
    ]
    assert "Invite annotators" in page.text


def test_the_time_left_needs_twenty_timed_labels_and_takes_their_mean(study, ann, dashboard):
    def timed(case, seconds):
        assessment = Assessment(outcome="1.1")
        save_label(access=ann, case=case, assessment=assessment, seconds=seconds)

    *easy, hard = add_cases(study, 20)
    for case in easy:
        timed(case, 30)
    assert "Labelling time left" not in dashboard().text

    timed(hard, 630)

    page = dashboard().text
    for said in ("about 20 min", "the latest 20 timed labels", "(60 s each)"):
        assert said in page


@pytest.mark.parametrize("sets", [1, 4])
def test_its_queries_do_not_grow(study, ann, dashboard, django_assert_num_queries, sets):
    for number in range(sets):
        label(ann, *add_cases(study, trace_set=f"set{number}"), "1.1")

    with django_assert_num_queries(16):
        dashboard()
