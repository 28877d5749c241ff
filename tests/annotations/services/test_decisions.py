import pytest

from annotations.core.errors import Conflict, Forbidden, Refused
from annotations.core.labelling.assessment import Assessment
from annotations.models import Case, Decision, Gold
from annotations.selectors.disputes import adjudication_queues, case_version, next_dispute
from annotations.selectors.visibility import visible_precedents
from annotations.services.decisions import publish_precedent, reopen_case
from annotations.services.discussion import change_position, post_comment, read_discussion
from annotations.services.seats import claim_next_case
from tests.builders import add_cases, decide, label, member
from tests.threads import in_threads


@pytest.fixture
def labelled(study, ann, bob):
    def with_outcomes(first, second):
        [case] = add_cases(study)
        label(ann, case, first), label(bob, case, second)
        return case

    return with_outcomes


def gold():
    return Gold.objects.values_list("outcome", "resolution").first()


def test_a_decision_may_take_any_outcome_and_overrule_unanimity(labelled, judy):
    decide(judy, labelled("1.1", "1.1"), "4.2")
    assert gold() == ("4.2", "adjudicated")


def test_a_decision_needs_a_rationale_and_an_adjudicator(labelled, judy, rhea):
    case = labelled("1.1", "2.3")
    with pytest.raises(Refused, match="rationale"):
        decide(judy, case, "1.1", rationale="  ")
    with pytest.raises(Forbidden):
        decide(rhea, case, "1.1")


def test_nobody_adjudicates_their_own_case_unless_the_study_allows_it(study, labelled):
    case, ann = labelled("1.1", "2.3"), member(study, "ann", "adjudicator")
    assert not adjudication_queues(ann)["across"]
    with pytest.raises(Forbidden, match="You labelled"):
        decide(ann, case, "1.1")
    study.self_adjudication = True
    assert decide(ann, case, "1.1").outcome == "1.1"


def test_sending_a_decision_twice_makes_one(labelled, judy):
    case = labelled("1.1", "2.3")
    assert decide(judy, case, "1.1", seen_version=case_version(case)) == decide(judy, case, "1.1")


def test_a_decision_on_a_stale_view_is_refused(labelled, ann, judy):
    case = labelled("1.1", "2.3")
    seen = case_version(case)
    post_comment(access=ann, case=case, text="Look at the update.")
    with pytest.raises(Conflict, match="has changed"):
        decide(judy, case, "1.1", seen_version=seen)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("with_version", [True, False])
def test_of_two_simultaneous_decisions_one_wins_and_the_other_is_told(
    study, labelled, judy, with_version
):
    case = labelled("1.1", "2.3")
    seen = case_version(case) if with_version else None

    def rule(access):
        try:
            decide(access, Case.objects.get(), "1.1", seen_version=seen)
        except Conflict as error:
            return str(error)

    [told] = filter(None, in_threads(rule, [judy, member(study, "jon", "adjudicator")]))
    assert f"{Decision.objects.get().adjudicator} has just decided" in told


def test_a_reopened_case_is_gold_again_once_every_annotator_restates(labelled, ann, bob, judy):
    case = labelled("1.1", "1.1")
    reopen_case(access=judy, case=case, rationale="Check the update.")
    for access in (ann, bob):
        assert gold() is None
        read_discussion(access=access, case=case)
        change_position(access=access, case=case, assessment=Assessment(outcome="1.1"))
    assert gold() == ("1.1", "consensus")


def test_the_queue_separates_stage_disagreements_from_those_within_a_stage(labelled, judy):
    across, within = labelled("correct", "4.3"), labelled("1.1", "1.3")
    labelled("1.1", "1.1")
    assert list(map(list, adjudication_queues(judy).values())) == [[across], [within], []]
    assert (next_dispute(judy, after=across), next_dispute(judy, after=within)) == (within, across)


def test_a_precedent_is_shown_while_it_stands_and_never_to_its_case_s_annotator(
    study, ann, bob, judy
):
    [case] = add_cases(study)
    claim_next_case(access=ann)
    decide(judy, case, "2.3")
    publish_precedent(access=judy, case=case, lesson="A dropped breed is a weakening.")
    assert (visible_precedents(ann).count(), visible_precedents(bob).count()) == (0, 1)
    reopen_case(access=judy, case=case, rationale="Too hasty.")
    assert not visible_precedents(bob)
