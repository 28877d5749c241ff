import pytest
from django.db.models import ProtectedError

from annotations.core.errors import Conflict, Forbidden, Refused
from annotations.core.labelling.assessment import Assessment
from annotations.models import Gold, HistoryEntry, Label
from annotations.services.decisions import decide_case
from annotations.services.discussion import (
    change_position,
    notice_disputes,
    post_comment,
    read_discussion,
)
from annotations.services.labels import (
    LabelledElsewhere,
    save_label,
)
from annotations.services.seats import claim_next_case
from annotations.services.settings import change_settings
from tests.builders import add_cases, decide, label, member
from tests.withdrawing import withdraw


@pytest.fixture
def case(study):
    return add_cases(study)[0]


@pytest.fixture
def disputed(case, ann, bob):
    label(ann, case, "1.1", note="No breed.", citations=["m1.1"])
    label(bob, case, "2.3")
    return case


def gold():
    return Gold.objects.values_list("outcome", "resolution").first()


def test_agreement_makes_gold_with_everybody_s_flags(case, ann, bob):
    label(ann, case, "2.3", flags=["doubtful_reference"])
    assert gold() is None
    label(bob, case, "2.3")
    assert gold() == ("2.3", "unanimous")
    assert (case.gold.flags, case.gold.guideline_version) == (["doubtful_reference"], 1)


def test_one_label_is_gold_where_the_study_asks_for_one(study, ann):
    study.labels_per_case = 1
    label(ann, add_cases(study)[0], "correct")
    assert gold() == ("correct", "single")


def test_the_last_annotator_can_revise_blind(disputed, bob):
    assert (disputed.status, gold()) == ("disputed", None)
    assert label(bob, disputed, "1.1").blind_outcome == "1.1"
    assert gold() == ("1.1", "unanimous")


def test_undo_takes_gold_back_and_returns_the_case_to_its_annotator(study, case, ann, bob):
    label(ann, case, "2.3"), label(bob, case, "2.3", note="Breed dropped.")
    add_cases(study)
    claim_next_case(access=bob)
    withdraw(bob, case)
    assert (gold(), claim_next_case(access=bob)) == (None, case)
    assert case.history.filter(text="Breed dropped.").exists()


def test_after_seeing_another_label_a_change_is_a_position(disputed, ann):
    read_discussion(access=ann, case=disputed)
    with pytest.raises(Conflict, match="seen another"):
        withdraw(ann, disputed)
    change_position(access=ann, case=disputed, assessment=Assessment(outcome="2.3"))
    own = Label.objects.get(annotator=ann.user)
    assert (own.blind_outcome, own.note, own.citations) == ("1.1", "No breed.", ["m1.1"])
    assert gold() == ("2.3", "consensus")


def test_a_position_has_its_own_reason_in_the_history(disputed, ann):
    read_discussion(access=ann, case=disputed)
    for why in ("", "I missed the update."):
        change_position(access=ann, case=disputed, assessment=Assessment(outcome="3.1", note=why))
    said = disputed.history.filter(actor=ann.user).order_by("pk").values_list("kind", "text")
    assert list(said)[1:] == [("position", ""), ("comment", "I missed the update.")]


def test_being_told_of_a_dispute_fixes_the_blind_label(disputed, bob):
    assert notice_disputes(access=bob) == 1
    with pytest.raises(Conflict, match="is fixed"):
        withdraw(bob, disputed)
    assert (label(bob, disputed, "1.1").blind_outcome, gold()) == ("2.3", ("1.1", "consensus"))


def test_every_undone_case_stays_with_its_annotator(study, ann):
    first, second = add_cases(study, 2)
    label(ann, first, "1.1"), label(ann, second, "1.1")
    withdraw(ann, second), withdraw(ann, first)
    assert claim_next_case(access=ann) == first
    assert second.seats.filter(annotator=ann.user).exists()


def test_undo_is_refused_where_the_label_could_not_be_given_again(disputed, bob, rhea):
    change_settings(access=rhea, labels_per_case=1)
    with pytest.raises(Conflict, match="revise it instead"):
        withdraw(bob, disputed)


def test_a_decision_has_the_last_word_on_a_doubt(case, ann, judy):
    label(ann, case, "1.1", flags=["doubtful_reference"])
    assert decide(judy, case, "1.1").flags == Gold.objects.get().flags == ["doubtful_reference"]
    cleared = Assessment.checked(outcome="1.1", note="The reference is right.", flags=[])
    decide_case(access=judy, case=case, assessment=cleared)
    assert Gold.objects.get().flags == []


def test_a_ruling_closes_the_labels(disputed, ann, judy):
    decide(judy, disputed, "3.1")
    with pytest.raises(Conflict, match="ruled on"):
        label(ann, disputed, "3.1")
    with pytest.raises(Conflict, match="ruled on"):
        withdraw(ann, disputed)


def test_a_label_from_a_stale_tab_is_not_overwritten(case, ann):
    first = label(ann, case, "1.1")
    other = {"access": ann, "case": case, "assessment": Assessment(outcome="3.1")}
    with pytest.raises(LabelledElsewhere, match=r"1\.1 Missing"):
        save_label(**other, seen_version=0)
    assert save_label(**other, seen_version=first.revision_id).outcome == "3.1"


def test_time_adds_up_over_revisions_and_aids_once_seen_stay_recorded(case, ann):
    for outcome, aids in (("1.1", True), ("1.2", False), ("1.3", False)):
        if outcome == "1.3":
            withdraw(ann, case)
        saved = save_label(
            access=ann, case=case, assessment=Assessment(outcome=outcome), aids=aids, seconds=10
        )
    assert (saved.seconds, saved.aids) == (30, True)


def test_a_citation_must_be_in_the_trace(case, ann):
    with pytest.raises(Refused, match="no entry r9"):
        label(ann, case, "3.1", citations=["r1", "r9"])


def test_nobody_reads_or_joins_a_discussion_while_they_could_label(study, case, ann, bob):
    both = member(study, "both", "annotator", "adjudicator", "researcher")
    label(ann, case, "1.1")
    assert [read_discussion(access=each, case=case) for each in (ann, bob, both)] == [None] * 3
    with pytest.raises(Forbidden):
        post_comment(access=bob, case=case, text="Hello")


def test_whoever_has_seen_a_label_gets_no_seat_on_that_case(study, case, ann, judy):
    label(ann, case, "1.1")
    read_discussion(access=judy, case=case)
    promoted = member(study, "judy", "annotator")
    assert claim_next_case(access=promoted) is None
    with pytest.raises(Conflict, match="seen what others said"):
        label(promoted, case, "1.1")


def test_history_cannot_be_rewritten(disputed):
    entry = disputed.history.first()
    entries = HistoryEntry.objects.all()
    for change in (entry.save, entry.delete, entries.delete, lambda: entries.update(text="")):
        with pytest.raises(TypeError, match="append-only"):
            change()


def test_no_cascade_deletes_a_label(disputed, ann):
    for owner in (disputed, disputed.trace_set, disputed.study, disputed.source, ann.user):
        with pytest.raises(ProtectedError):
            owner.delete()
