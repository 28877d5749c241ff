"""Random sequences of everything that people can do, checked against a replay of the history."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from annotations.core.errors import Refused
from annotations.models import Case, Gold, Label, Seat, Tally, Unblinding
from annotations.services.decisions import reopen_case
from annotations.services.discussion import post_comment, read_discussion
from annotations.services.labels import withdraw_label
from annotations.services.seats import claim_next_case
from annotations.services.settings import change_settings
from annotations.services.studies import create_study
from tests.builders import add_cases, decide, label, member

people = st.integers(0, 2)
outcomes = st.sampled_from(["1.1", "2.3"])


def replay(case):
    """Positions, blind labels and gold, from the history alone."""
    positions, blind, silent, ruling, reopened = {}, {}, set(), None, False
    for entry in case.history.order_by("pk"):
        who = entry.actor_id
        if entry.kind in ("labelled", "revised", "position"):
            positions[who] = entry.outcome
            silent.discard(who)
            if entry.kind != "position":
                blind[who] = entry.outcome
        elif entry.kind == "withdrawn":
            del positions[who], blind[who]
            silent.discard(who)
        elif entry.kind == "adjudicated":
            ruling = entry.outcome
        elif entry.kind == "reopened":
            ruling, reopened, silent = None, True, set(positions)
    said = set(positions.values())
    if ruling:
        gold = ruling, "adjudicated"
    elif len(positions) < case.required_labels or len(said) > 1 or silent:
        gold = None
    elif len(positions) == 1:
        gold = said.pop(), "single"
    else:
        gold = said.pop(), "unanimous" if blind == positions and not reopened else "consensus"
    return positions, blind, gold


class Study(RuleBasedStateMachine):
    reached = set()

    def __init__(self):
        super().__init__()
        self.start = transaction.savepoint()
        study = create_study(slug="pets")
        study.shuffle_seed = 1
        study.save()
        add_cases(study)
        self.team = [member(study, f"annotator{n}", "annotator") for n in range(3)]
        self.lead = member(study, "lead", "adjudicator", "researcher")
        self.acknowledged = {}
        self.fixed = {}
        self.most_wanted = study.labels_per_case

    def teardown(self):
        transaction.savepoint_rollback(self.start)

    @property
    def case(self):
        return Case.objects.get()

    @rule(who=people)
    def claim(self, who):
        claim_next_case(access=self.team[who])

    @rule(labels=st.lists(st.tuples(people, outcomes), min_size=1, max_size=3))
    def label_or_revise(self, labels):
        for who, outcome in labels:
            with suppress(Refused):
                label(self.team[who], self.case, outcome)
                self.acknowledged[self.team[who].user.pk] = outcome

    @rule(who=people)
    def undo(self, who):
        with suppress(Refused):
            withdraw_label(access=self.team[who], case=self.case)
            del self.acknowledged[self.team[who].user.pk]

    @rule()
    def expire(self):
        past = timezone.now() - timedelta(seconds=1)
        Seat.objects.exclude(lease_expires_at=None).update(lease_expires_at=past)

    @rule(who=people)
    def discuss(self, who):
        if read_discussion(access=self.team[who], case=self.case):
            post_comment(access=self.team[who], case=self.case, text="I see it differently.")

    @rule(outcome=outcomes)
    def decide(self, outcome):
        decide(self.lead, self.case, outcome)

    @rule()
    def reopen(self):
        with suppress(Refused):
            reopen_case(access=self.lead, case=self.case, rationale="Look again.")

    @rule(labels=st.integers(1, 3), overlap=st.sampled_from([100, 100, 0]))
    def change_settings(self, labels, overlap):
        change_settings(access=self.lead, labels_per_case=labels, overlap=overlap)
        self.most_wanted = max(self.most_wanted, labels)

    @invariant()
    def gold_follows_from_the_history_and_no_label_is_lost(self):
        positions, blind, gold = replay(self.case)
        assert Gold.objects.values_list("outcome", "resolution").first() == gold
        assert dict(Label.objects.values_list("annotator", "outcome")) == positions
        assert dict(Label.objects.values_list("annotator", "blind_outcome")) == blind
        assert positions == self.acknowledged
        for user in Unblinding.objects.values_list("user", flat=True):
            assert self.fixed.setdefault(user, blind[user]) == blind[user]
        self.reached.add(gold[1] if gold else self.case.status)

    @invariant()
    def seats_and_tallies_match_the_labels(self):
        filled = Seat.objects.filter(lease_expires_at=None).exclude(annotator=None)
        assert set(filled.values_list("annotator", flat=True)) == set(self.acknowledged)
        assert len(self.acknowledged) <= self.most_wanted
        if self.case.status == "open":
            assert Seat.objects.count() >= self.case.required_labels
        tally = Counter(Tally.objects.values("open", "disputed", "gold").get())
        assert +tally == {self.case.status: 1}


def test_gold_always_follows_from_the_history(db):
    run_state_machine_as_test(Study, settings=settings(max_examples=25, stateful_step_count=25))
    assert Study.reached == {"open", "disputed", "single", "unanimous", "consensus", "adjudicated"}
