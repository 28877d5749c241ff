"""Random sequences of everything that people can do, checked against a replay of the history.

The machine keeps its own account of who has learned what, and never asks the code under test.
"""

from collections import Counter
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from annotations.core.errors import Conflict, Refused
from annotations.core.labelling.assessment import Assessment
from annotations.models import Case, Gold, HistoryEntry, Label, Seat, Tally
from annotations.selectors.visibility import Access
from annotations.services.decisions import reopen_case
from annotations.services.discussion import change_position, notice_disputes, read_discussion
from annotations.services.seats import claim_next_case, skip_case
from annotations.services.settings import change_settings
from annotations.services.studies import change_roles, grant_roles
from tests.annotations.services.imports.test_labels import row, take
from tests.builders import add_cases, decide, label, member
from tests.patterns import assert_patterns_hold
from tests.withdrawing import withdraw

ROLES = {"ann": ["annotator"], "bob": ["annotator"], "cat": ["annotator", "adjudicator"]}
people = st.sampled_from(list(ROLES))
outcomes = st.sampled_from(["1.1", "2.3"])


class Replay(NamedTuple):
    positions: dict
    blind: dict
    status: str
    gold: tuple | None
    ruled_on: bool


def replay(required):
    """The state of the one case, from its history alone."""
    positions, blind, silent, ruling, reopened = {}, {}, set(), None, False
    entries = HistoryEntry.objects.order_by("pk").values_list("kind", "actor__username", "outcome")
    for kind, who, outcome in entries:
        if kind in ("labelled", "revised", "position"):
            positions[who] = outcome
            silent.discard(who)
            if kind != "position":
                blind[who] = outcome
        elif kind == "withdrawn":
            del positions[who], blind[who]
            silent.discard(who)
        elif kind in ("adjudicated", "imported"):
            ruling = outcome, kind
        elif kind == "reopened":
            ruling, reopened, silent = None, True, set(positions)
    said = set(positions.values())
    if ruling:
        gold = ruling
    elif len(positions) < required or len(said) > 1 or silent:
        gold = None
    elif len(positions) == 1:
        gold = said.pop(), "single"
    else:
        gold = said.pop(), "unanimous" if blind == positions and not reopened else "consensus"
    status = "gold" if gold else "open" if len(positions) < required else "disputed"
    return Replay(positions, blind, status, gold, ruled_on=bool(ruling))


class Team(RuleBasedStateMachine):
    def __init__(self, lead, users, reached):
        super().__init__()
        self.start = transaction.savepoint()
        lead.study.refresh_from_db()
        self.lead, self.users, self.reached = lead, users, reached
        self.required = self.most_labels = lead.study.labels_per_case
        self.acknowledged = {}
        # The blind label that each must keep, or None for one who may no longer give any.
        self.fixed = {}

    def teardown(self):
        transaction.savepoint_rollback(self.start)

    @property
    def case(self):
        return Case.objects.get()

    def access(self, who):
        return Access(self.users[who], self.lead.study)

    def fix(self, names):
        blind = replay(self.required).blind
        self.fixed = {who: blind.get(who) for who in names} | self.fixed

    @initialize(labels=st.sampled_from([("1.1", "2.3"), (), ("1.1",), ("1.1", "1.1")]))
    def begin(self, labels):
        for who, outcome in zip(ROLES, labels, strict=False):
            self.label_or_revise(who, outcome)

    @rule(who=people)
    def claim(self, who):
        with suppress(Refused):
            claim_next_case(access=self.access(who))

    @rule(who=people, outcome=outcomes)
    def label_or_revise(self, who, outcome):
        with suppress(Refused):
            saved = label(self.access(who), self.case, outcome)
            self.acknowledged[who] = outcome
            assert saved.blind_outcome == self.fixed.get(who, outcome)

    @rule(who=people)
    def undo(self, who):
        try:
            withdraw(self.access(who), self.case)
        except Conflict:
            surplus = len(self.acknowledged) > self.required
            assert who in self.fixed or who not in self.acknowledged or surplus
        except Refused:
            assert not self.access(who).annotator
        else:
            del self.acknowledged[who]

    @rule(who=people)
    def skip(self, who):
        with suppress(Refused):
            skip_case(access=self.access(who), case=self.case)

    @rule()
    def let_leases_expire(self):
        past = timezone.now() - timedelta(seconds=1)
        Seat.objects.exclude(lease_expires_at=None).update(lease_expires_at=past)

    @rule(who=people)
    def open_inbox(self, who):
        if self.access(who).annotator and notice_disputes(access=self.access(who)):
            assert replay(self.required).status == "disputed"
            self.fix([who])
            self.reached.add("told of a dispute")

    @rule(who=people)
    def open_case(self, who):
        shown = read_discussion(access=self.access(who), case=self.case)
        said = (
            [each for each in shown.history if each.actor or each.kind == "imported"]
            if shown
            else []
        )
        if any(each.actor != self.users[who] for each in said):
            assert who in self.fixed or replay(self.required).status != "open"
            self.fix([who])
            self.reached.add("saw with a label" if self.fixed[who] else "saw without a label")

    @rule(who=people, outcome=outcomes)
    def take_a_position(self, who, outcome):
        self.open_case(who)
        with suppress(Refused):
            position = Assessment(outcome=outcome)
            change_position(access=self.access(who), case=self.case, assessment=position)
            self.acknowledged[who] = outcome

    @rule(outcome=outcomes)
    def decide(self, outcome):
        decide(self.lead, self.case, outcome)

    @rule()
    def reopen(self):
        with suppress(Refused):
            reopen_case(access=self.lead, case=self.case, rationale="Look again.")
            self.fix(self.acknowledged)
            self.reached.add("reopened")

    @rule(outcome=outcomes)
    def import_gold(self, outcome):
        take(row(outcome=outcome), skip_invalid=True)

    @rule(who=people, outcome=outcomes)
    def import_a_label(self, who, outcome):
        if take(row(outcome=outcome), annotator=who, skip_invalid=True).added:
            self.acknowledged[who] = outcome

    @rule(who=people)
    def remove_or_readmit(self, who):
        if self.access(who).roles:
            change_roles(access=self.lead, user=self.users[who], roles=[])
        else:
            grant_roles(study=self.lead.study, user=self.users[who], roles=ROLES[who])

    @rule(labels=st.integers(1, 3), overlap=st.sampled_from([100, 100, 0]))
    def change_labels_per_case(self, labels, overlap):
        change_settings(access=self.lead, labels_per_case=labels, overlap=overlap)
        self.required = labels if overlap else 1
        # A lowering takes away no label and no held seat.
        self.most_labels = max(self.required, Seat.objects.exclude(annotator=None).count())

    @invariant()
    def labels_gold_and_tallies_follow_from_the_history(self):
        state = replay(self.required)
        labels = Label.objects.values_list("annotator__username", "outcome", "blind_outcome")
        assert {who: outcome for who, outcome, _ in labels} == state.positions == self.acknowledged
        assert {who: blind for who, _, blind in labels} == state.blind
        assert Gold.objects.values_list("outcome", "resolution").first() == state.gold
        assert self.case.status == state.status
        assert +Counter(Tally.objects.values("open", "disputed", "gold").get()) == {state.status: 1}
        assert_patterns_hold()
        if state.ruled_on:
            self.fix(state.positions)
        self.reached.add(state.gold[1] if state.gold else state.status)

    @invariant()
    def the_case_is_not_overfilled(self):
        seats = Seat.objects.values_list("annotator__username", "lease_expires_at")
        assert {who for who, lease in seats if who and not lease} == set(self.acknowledged)
        assert len(self.acknowledged) <= self.most_labels
        assert len(seats) >= self.required

    @invariant()
    def whoever_has_learned_of_another_s_label_can_change_no_blind_one(self):
        """Each of them tries at once, since chance alone would seldom pick the next step."""
        for who, kept in self.fixed.items():
            other, case = "2.3" if kept == "1.1" else "1.1", self.case
            with transaction.atomic():
                grant_roles(study=self.lead.study, user=self.users[who], roles=ROLES[who])
                access = self.access(who)
                with suppress(Refused):
                    withdraw(access, case)
                assert self.blind_label(who) == kept
                with suppress(Refused):
                    label(access, case, other)
                assert self.blind_label(who) == kept
                transaction.set_rollback(True)

    def blind_label(self, who):
        labels = Label.objects.filter(annotator=self.users[who])
        return labels.values_list("blind_outcome", flat=True).first()


def test_any_history_keeps_labels_blind_and_gold_right(study):
    add_cases(study)
    lead, reached = member(study, "lead", "adjudicator", "researcher"), set()
    users = {who: member(study, who, *roles).user for who, roles in ROLES.items()}
    run_state_machine_as_test(
        lambda: Team(lead, users, reached),
        settings=settings(max_examples=50, stateful_step_count=20),
    )
    assert reached >= {"open", "disputed", "unanimous", "adjudicated", "saw with a label"}
