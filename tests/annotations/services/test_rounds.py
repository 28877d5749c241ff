from datetime import UTC, date, datetime

import pytest
from django.db.models import Q

from annotations.core.errors import Conflict, Forbidden, Refused
from annotations.models import Case, Gold, HistoryEntry, Label, Seat
from annotations.selectors.agreement import Evidence, mark_agreements, rounds_of
from annotations.selectors.dashboard import Throughput
from annotations.selectors.gold import gold_progress, history_rows, label_rows
from annotations.selectors.queue import Progress, progress
from annotations.services.discussion import notice_disputes, read_discussion
from annotations.services.labels import undo_label
from annotations.services.releases import create_release
from annotations.services.rounds import RELABEL, SentBack, open_round, restore_labels, set_aside
from annotations.services.seats import claim_next_case
from annotations.services.settings import change_settings
from tests.builders import add_cases, decide, label, member, probe
from tests.patterns import assert_patterns_hold


@pytest.fixture
def pilot(study, ann, bob):
    """Six cases in the queue's order. The first three are unanimous and the fourth is disputed."""
    cases = sorted(add_cases(study, 6), key=lambda case: case.queue_position)
    said = [("1.1", "1.1"), ("1.1", "1.1"), ("2.3", "2.3"), ("1.1", "2.3")]
    for case, (hers, his) in zip(cases, said, strict=False):
        label(ann, case, hers)
        label(bob, case, his)
    return cases


def figures(study):
    study.refresh_from_db()
    return [(r.name, r.open, r.cases, r.kappa and round(r.kappa, 3)) for r in rounds_of(study)]


def work(access, outcome="1.1"):
    done = []
    while case := claim_next_case(access=access):
        label(access, case, outcome)
        done.append(case)
    return done


# Three of four agree, and chance is (5/8)² + (3/8)², so κ is 7/15.
PILOT = ("1", False, 4, 0.467)


def test_a_study_starts_with_one_open_round(study):
    assert figures(study) == [("1", True, 0, None)]


def test_closing_a_round_fixes_its_blind_labels(study, pilot, bob):
    assert open_round(study=study, name=" main ") == SentBack(cases=0, gold=0, decided=0)
    revised = label(bob, pilot[3], "1.1")
    assert (revised.outcome, revised.blind_outcome, revised.round) == ("1.1", "2.3", 1)
    assert Gold.objects.get(case=pilot[3]).resolution == "consensus"
    with pytest.raises(Conflict, match="its round has closed"):
        undo_label(access=bob, case=pilot[0])
    assert figures(study) == [PILOT, ("main", True, 0, None)]


def test_a_case_with_a_label_from_each_round_has_gold_but_is_compared_in_neither(
    study, pilot, ann, bob
):
    label(ann, pilot[4], "1.1")
    open_round(study=study, name="2")
    label(bob, pilot[4], "1.1")
    assert Gold.objects.filter(case=pilot[4]).exists()
    assert figures(study) == [PILOT, ("2", True, 0, None)]
    assert [each.labels for each in Throughput(study).people] == [5, 5]


def test_cases_that_are_sent_back_give_up_labels_and_gold(study, pilot, ann, bob, judy):
    decide(judy, pilot[3], "3.2")
    asked = {"study": study, "name": "2", "relabel": RELABEL["all"]}
    assert open_round(**asked, dry_run=True) == SentBack(cases=4, gold=4, decided=1)
    assert (Gold.objects.count(), len(figures(study))) == (4, 1)
    open_round(**asked)
    assert (Label.objects.count(), Gold.objects.count(), gold_progress(study).open) == (0, 0, 6)
    assert work(ann) == work(bob) == pilot
    assert set(Gold.objects.values_list("outcome", "resolution")) == {("1.1", "unanimous")}
    assert figures(study) == [PILOT, ("2", True, 6, None)]
    assert {row.round for row in label_rows(study)} == {"2"}
    given = [row.round for row in history_rows(study) if row.kind == "labelled"]
    assert (given.count("1"), given.count("2")) == (8, 12)
    assert_patterns_hold()


@pytest.mark.parametrize("told", [False, True])
def test_whoever_saw_the_others_labels_comes_last_and_is_not_blind(study, pilot, ann, bob, told):
    notice_disputes(access=ann) if told else read_discussion(access=ann, case=pilot[3])
    open_round(study=study, name="2", relabel=RELABEL["disputed"])
    assert progress(ann) == Progress(done=3, left=3)
    assert work(bob) == pilot[3:]
    assert read_discussion(access=ann, case=pilot[3]) is None
    assert work(ann) == [pilot[4], pilot[5], pilot[3]]
    assert Gold.objects.get(case=pilot[3]).resolution == "consensus"
    assert figures(study) == [PILOT, ("2", True, 2, None)]
    unblind = [row for row in label_rows(study) if not row.blind_label]
    assert [(row.annotator, row.case_id) for row in unblind] == [("ann", pilot[3].public_id)]
    assert [row.person for row in history_rows(study) if row.blind is False] == ["ann"]


def test_a_researcher_could_have_read_any_label(study, pilot):
    lead = member(study, "lead", "researcher", "annotator")
    open_round(study=study, name="2", relabel=Q(pk=pilot[0].pk))
    assert not label(lead, pilot[0], "1.1").blind
    assert label(lead, pilot[5], "1.1").blind


def test_a_pilot_gives_its_first_cases_to_everybody(study, pilot, ann, bob, rhea):
    cyd = member(study, "cyd", "annotator")
    open_round(study=study, name="2", relabel=RELABEL["disputed"], limit=2, labels_per_case=3)
    add_cases(study, 20)
    assert (progress(cyd), Throughput(study).wanted) == (Progress(0, 2), 6)
    assert work(ann) == work(bob) == pilot[3:5]
    change_settings(access=rhea, overlap=99)
    change_settings(access=rhea, overlap=100)
    label(cyd, pilot[3], "1.1")
    assert gold_progress(study).gold == 4
    with pytest.raises(Conflict):
        label(cyd, pilot[5], "1.1")
    open_round(study=study, name="main")
    assert gold_progress(study).gold == 5
    assert progress(cyd) == Progress(1, 21)


def test_a_rounds_own_labels_per_case_leaves_earlier_gold_alone(study, pilot, rhea):
    open_round(study=study, name="2", labels_per_case=3)
    change_settings(access=rhea, labels_per_case=1)
    [new] = add_cases(study, 1)
    required = [Case.objects.get(pk=case.pk).required_labels for case in (*pilot, new)]
    assert required == [1, 1, 1, 1, 3, 3, 3]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"name": "1"}, "already a round '1'"),
        ({"name": " "}, "needs a name"),
        ({"name": "a\nb"}, "needs a name"),
        ({"name": "2", "limit": 0}, "between 1 and 1,000"),
        ({"name": "2", "limit": 5}, "No case would be in this round"),
        ({"name": "2", "labels_per_case": 21}, "between 1 and 20"),
    ],
)
def test_a_bad_round_is_refused(study, asked, message):
    with pytest.raises(Refused, match=message):
        open_round(study=study, **asked)
    assert figures(study) == [("1", True, 0, None)]


def test_agreement_on_probes_is_kept_by_round(study, ann, bob):
    [case] = add_cases(study, [probe(response="It depends.")])
    study.refresh_from_db()
    label(ann, case, "1.1", stance="biased")
    label(bob, case, "1.1", stance="biased")
    open_round(study=study, name="2", relabel=RELABEL["all"])
    first, second = rounds_of(study)
    assert (mark_agreements(first)[0].cases, mark_agreements(second)) == (1, [])


def test_labels_that_are_set_aside_free_their_seats_and_can_come_back(study, pilot, bob, rhea):
    assert set_aside(access=rhea, annotator=bob.user, reason="Careless.") == 4
    assert (gold_progress(study).open, figures(study)) == (6, [("1", True, 0, None)])
    assert claim_next_case(access=bob) == pilot[4]
    assert restore_labels(access=rhea, aside=study.set_aside.get()) == 4
    assert (gold_progress(study).gold, figures(study)) == (3, [("1", True, 4, 0.467)])
    assert HistoryEntry.objects.filter(kind__in=["set_aside", "restored"]).count() == 8
    assert_patterns_hold()


def test_a_label_whose_seat_was_taken_stays_aside(study, pilot, bob, rhea):
    set_aside(access=rhea, annotator=bob.user, reason="Careless.")
    label(member(study, "cyd", "annotator"), pilot[0], "1.1")
    assert restore_labels(access=rhea, aside=study.set_aside.get()) == 3
    assert Seat.objects.filter(case=pilot[0]).count() == pilot[0].labels.count() == 2


def test_only_labels_since_the_date_are_set_aside(study, pilot, ann, bob, rhea):
    Label.objects.update(labelled_at=datetime(2020, 3, 1, 23, 59, tzinfo=UTC))
    pilot[0].labels.update(labelled_at=datetime(2020, 3, 2, tzinfo=UTC))
    asked = {"annotator": bob.user, "reason": "Ill.", "since": date(2020, 3, 2)}
    with pytest.raises(Forbidden):
        set_aside(access=ann, **asked)
    assert set_aside(access=rhea, **asked) == 1
    with pytest.raises(Refused, match="bob has no such labels"):
        set_aside(access=rhea, **asked)


def test_the_data_card_leads_with_the_last_round_and_tells_what_was_set_aside(
    study, pilot, ann, bob, rhea
):
    open_round(study=study, name="main")
    work(ann), work(bob)
    label(cyd := member(study, "cyd", "annotator"), add_cases(study, 1)[0], "1.1")
    set_aside(access=rhea, annotator=cyd.user, reason="Careless.")
    card = create_release(study=study, name="v1").data_card
    titles = [each.title for each in card.sections if each.title.startswith("Agreement")]
    assert titles == ["Agreement in round main", "Agreement in round 1"]
    [aside] = [each for each in card.sections if each.title == "Labels set aside"]
    assert aside.rows == (("1", "all", "Careless."),)


def test_a_closed_pilot_needs_no_more_than_the_studys_labels_once_one_is_set_aside(
    study, ann, bob, rhea
):
    [case], cyd = add_cases(study), member(study, "cyd", "annotator")
    open_round(study=study, name="pilot", limit=1, labels_per_case=3)
    for person, outcome in ((ann, "1.1"), (bob, "1.1"), (cyd, "2.3")):
        label(person, case, outcome)
    open_round(study=study, name="main")
    set_aside(access=rhea, annotator=cyd.user, reason="Careless.")
    assert Gold.objects.get().outcome == "1.1"
    assert restore_labels(access=rhea, aside=study.set_aside.get()) == 1
    assert gold_progress(study).disputed == 1


def test_nobody_is_flagged_for_disagreeing_on_cases_that_were_sent_back(study, ann, bob):
    cat, dan = (member(study, name, "annotator") for name in ("cat", "dan"))
    cases = add_cases(study, 30)
    for n, case in enumerate(cases):
        label(ann, case, "1.1")
        label(bob, case, "1.1" if n >= 12 else ("2.3", "3.1", "4.1")[n % 3])
    open_round(study=study, name="2", relabel=RELABEL["disputed"])
    for n, case in enumerate(cases[:12]):
        label(cat, case, ("2.3", "3.1", "4.1")[n % 3])
        label(dan, case, ("3.1", "4.1", "2.3")[n % 3])
    evidence = Evidence(study)
    assert len(evidence.shared[cat.user]) == 12
    assert not {each.annotator for each in evidence.concerns} & {"cat", "dan"}
