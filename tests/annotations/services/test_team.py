from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest
from django.contrib.auth.models import User
from django.db import connection

from annotations.core.errors import Conflict, Refused
from annotations.models import Label, Membership, Seat
from annotations.selectors.visibility import Access
from annotations.services.accounts import invite, issue_password_reset, reset_password, sign_up
from annotations.services.seats import claim_next_case
from annotations.services.settings import change_settings
from annotations.services.studies import change_roles, create_study
from tests.builders import PASSWORD, add_cases, label, member


def successes(calls):
    """Make the calls at once, and count those that are not refused."""
    start = Barrier(len(calls))

    def attempt(call):
        start.wait()
        try:
            call()
        except Refused:
            return False
        finally:
            connection.close()
        return True

    with ThreadPoolExecutor(len(calls)) as pool:
        return sum(pool.map(attempt, calls))


@pytest.mark.parametrize("roles", [[], ["adjudicator"]])
def test_ceasing_to_annotate_keeps_labels_and_frees_the_held_seat(study, ann, rhea, roles):
    elsewhere = member(create_study(slug="birds"), "ann", "annotator")
    add_cases(elsewhere.study)
    held_elsewhere = claim_next_case(access=elsewhere)
    done, _ = add_cases(study, 2)
    label(ann, done, "1.1")
    claim_next_case(access=ann)

    change_roles(access=rhea, user=ann.user, roles=roles)

    assert Access(ann.user, study).roles == set(roles)
    assert Label.objects.get().annotator == ann.user
    assert {seat.case for seat in Seat.objects.filter(annotator=ann.user)} == {done, held_elsewhere}


def test_a_study_keeps_a_researcher_who_can_sign_in(study, rhea):
    gone = member(study, "gone", "researcher")
    User.objects.filter(pk=gone.user.pk).update(is_active=False)

    with pytest.raises(Conflict, match="only researcher"):
        change_roles(access=rhea, user=rhea.user, roles=["annotator"])


def test_nobody_is_drawn_into_a_study_without_an_invitation(rhea):
    with pytest.raises(Conflict, match="not in this study"):
        change_roles(access=rhea, user=User.objects.create_user("cy"), roles=["annotator"])


def test_of_two_researchers_who_leave_at_once_one_stays(transactional_db, study, rhea):
    both = [rhea, member(study, "ravi", "researcher")]

    left = successes(
        [partial(change_roles, access=each, user=each.user, roles=[]) for each in both]
    )

    assert (left, Membership.objects.count()) == (1, 1)


def test_of_eight_people_with_one_invitation_one_gets_in(transactional_db, rhea):
    secret = invite(access=rhea, roles=["annotator"])
    join = partial(sign_up, secret=secret, password=PASSWORD)

    assert successes([partial(join, name=f"guest{number}") for number in range(8)]) == 1
    assert User.objects.count() == Membership.objects.count() == 2


def test_a_reset_link_sets_one_password_in_a_race(transactional_db, ann, rhea):
    reset = partial(reset_password, secret=issue_password_reset(issuer=rhea.user, user=ann.user))

    assert successes([partial(reset, password=f"choice {number}") for number in range(6)]) == 1


def test_labels_saved_while_settings_change_are_settled_by_them(transactional_db, study, ann, rhea):
    cases = add_cases(study, 6)
    saves = [partial(label, ann, case, "1.1") for case in cases]

    assert successes([partial(change_settings, access=rhea, labels_per_case=1), *saves]) == 7
    assert list(study.cases.values_list("status", flat=True)) == ["gold"] * 6
    assert Seat.objects.count() == 6
