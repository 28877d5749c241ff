"""The pass mark, quotas, limits to sets, and hours."""

from datetime import UTC, datetime

import pytest
from django.db.models import QuerySet
from django.urls import reverse

from annotations.core.errors import Conflict, Forbidden
from annotations.core.labelling.assessment import Assessment
from annotations.models import HistoryEntry, TimeSpent
from annotations.selectors.queue import Progress, due_check, progress
from annotations.selectors.visibility import Access
from annotations.services.labels import practise, save_label, undo_label
from annotations.services.seats import claim_next_case
from annotations.services.settings import change_settings, mark_practice
from annotations.services.studies import change_roles
from tests.builders import add_cases, decide, label


def afresh(access):
    return Access(access.user, access.study)


def limit(researcher, annotator, **terms):
    change_roles(access=researcher, user=annotator.user, roles=["annotator"], **terms)
    return afresh(annotator)


@pytest.fixture
def practice(study, judy, rhea):
    """Two practice cases whose gold is 1.1, and a pass mark of 50%."""
    cases = add_cases(study, 2)
    for case in cases:
        decide(judy, case, "1.1")
    mark_practice(access=rhea, case_ids=[case.public_id for case in cases], practice=True)
    change_settings(access=rhea, pass_mark=50)
    return cases


def test_below_the_pass_mark_a_newcomer_waits_for_the_researcher(
    study, practice, ann, rhea, client_of, api_of
):
    [real] = add_cases(study)
    queue, lead = reverse("label", args=[study.slug]), client_of(rhea)
    with pytest.raises(Forbidden, match="pass mark"):
        label(ann, real, "1.1")
    for case in practice:
        practise(access=ann, case=case, outcome="3.1")
    assert "You matched gold on 0 of 2" in client_of(ann).get(queue).text
    assert api_of(ann).post(reverse("api-next", args=[study.slug])).status_code == 403
    assert "ann finished practice below the pass mark" in lead.get(study.get_absolute_url()).text

    lead.post(
        reverse("member", args=[study.slug, ann.user.pk]), {"roles": "annotator", "passed": "on"}
    )
    assert client_of(ann).get(queue).context["case"] == real
    assert "below the pass mark" not in lead.get(study.get_absolute_url()).text


def test_reaching_the_pass_mark_exactly_opens_the_queue_for_good(study, practice, ann, rhea):
    [real] = add_cases(study)
    for case, outcome in zip(practice, ["1.1", "3.1"], strict=True):
        practise(access=ann, case=case, outcome=outcome)
    assert claim_next_case(access=ann) == real
    change_settings(access=rhea, pass_mark=100)
    assert claim_next_case(access=afresh(ann)) == real


def test_a_quota_ends_the_queue_and_leaves_revisions_open(study, ann, rhea, client_of, api_of):
    cases = add_cases(study, 3)
    ann = limit(rhea, ann, quota=1)
    assert progress(ann) == Progress(0, left=1)
    label(ann, cases[0], "1.1")
    assert "reached your quota" in client_of(ann).get(reverse("label", args=[study.slug])).text
    answer = api_of(ann).post(reverse("api-next", args=[study.slug]))
    assert (answer.status_code, answer.get("Retry-After")) == (204, None)
    with pytest.raises(Conflict, match="quota"):
        label(ann, cases[1], "1.1")
    undo_label(access=ann, case=cases[0])
    assert claim_next_case(access=ann) == cases[0]


def test_a_person_gets_cases_of_their_sets_only(study, ann, bob, rhea, client_of):
    others, [theirs] = add_cases(study, 5), add_cases(study, trace_set="german")
    form = {"roles": "annotator", "sets": [theirs.trace_set_id]}
    client_of(rhea).post(reverse("member", args=[study.slug, ann.user.pk]), form)
    assert (progress(ann).left, progress(bob).left) == (1, 6)
    assert claim_next_case(access=ann) == theirs
    label(ann, theirs, "1.1")
    assert claim_next_case(access=ann) is None
    with pytest.raises(Conflict, match="no seat for you"):
        label(ann, others[0], "1.1")


def test_checks_come_from_a_persons_sets_too(study, ann, judy, rhea):
    [settled], [theirs] = add_cases(study), add_cases(study, trace_set="german")
    decide(judy, settled, "1.1")
    change_settings(access=rhea, check_rate=50)
    assert any(due_check(ann, ahead) for ahead in range(40))
    ann = limit(rhea, ann, sets=[theirs.trace_set_id])
    assert not any(due_check(ann, ahead) for ahead in range(40))


def test_hours_are_summed_by_person_and_week(study, ann, rhea, client_of):
    sunday, monday = datetime(2026, 3, 8, 23, tzinfo=UTC), datetime(2026, 3, 9, tzinfo=UTC)
    for case, moment in zip(add_cases(study, 3), [sunday, monday, monday], strict=True):
        said = Assessment(outcome="1.1")
        save_label(access=ann, case=case, assessment=said, seconds=900.0)
        QuerySet(HistoryEntry).filter(case=case).update(created_at=moment)
    undo_label(access=ann, case=case)
    url, client = reverse("time-spent", args=[study.slug]), client_of(ann)
    for activity, seconds in (("practice", 360), ("discussion", 1800), ("discussion", 1800)):
        assert client.post(url, {"activity": activity, "seconds": seconds}).status_code == 204
    assert client.post(url, {"activity": "practice", "seconds": "nan"}).status_code == 400
    TimeSpent.objects.update(created_at=sunday)
    table = client_of(rhea).get(reverse("hours", args=[study.slug])).getvalue()
    assert table.decode("utf-8-sig").splitlines() == [
        "person,week,labelling,practice,discussion,hours",
        "ann,2026-03-02,0.25,0.1,1.0,1.35",
        "ann,2026-03-09,0.5,0.0,0.0,0.5",
    ]
