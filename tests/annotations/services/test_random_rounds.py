"""Random sequences of labelling, reading, checks, rounds and setting aside, on three cases.

The machine keeps its own account of the labels and of who has learned what.
"""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from annotations.core.errors import Refused
from annotations.models import Case, Gold, Label, Seat, Study, Tally
from annotations.selectors.agreement import rounds_of
from annotations.selectors.visibility import Access
from annotations.services import steps
from annotations.services.discussion import read_discussion
from annotations.services.rounds import open_round, restore_labels, set_aside
from annotations.services.seats import claim_next_case
from tests.builders import add_cases, decide, label, member
from tests.patterns import assert_patterns_hold
from tests.withdrawing import withdraw

NAMES = ("ann", "bob", "cat")
KEYS = ("q1", "q2", "q3")
people, keys = st.sampled_from(NAMES), st.sampled_from(KEYS)
outcomes = st.sampled_from(["1.1", "2.3"])


@dataclass
class Given:
    key: str
    who: str
    round: int
    first: str
    """Its outcome when it was last changed without knowing of another's."""
    outcome: str
    blind: bool
    aside: int | None = None
    sent_back: bool = False


class Rounds(RuleBasedStateMachine):
    def __init__(self, users, reached):
        super().__init__()
        self.start = transaction.savepoint()
        self.users, self.reached = users, reached
        self.given, self.closed, self.decided = [], [], {}
        self.seen = set()
        self.checks, self.offered = [], set()
        self.room = dict.fromkeys(KEYS, 2)

    def teardown(self):
        transaction.savepoint_rollback(self.start)

    def access(self, who):
        return Access(self.users[who], Study.objects.get())

    @property
    def round(self):
        return len(self.closed) + 1

    def in_force(self, **wanted):
        found = [each for each in self.given if not (each.aside or each.sent_back)]
        return [each for each in found if wanted.items() <= vars(each).items()]

    def checked(self, key, who):
        return [
            each
            for each in self.checks
            if (each.key, each.who, each.sent_back) == (key, who, False)
        ]

    def open_figures(self):
        cases = defaultdict(list)
        for each in self.in_force(round=self.round, blind=True):
            cases[each.key].append((each.who, each.first))
        return Counter(tuple(sorted(labels)) for labels in cases.values())

    @initialize(second=outcomes, again=st.booleans())
    def begin(self, second, again):
        self.save("ann", "q1", "1.1")
        self.save("bob", "q1", second)
        if second == "1.1":
            self.work_on("cat", "2.3")
        if again:
            self.read_everything("ann")
            self.open_a_round(KEYS, None, None)
            self.save("ann", "q1", second)

    @rule(who=people, key=keys, outcome=outcomes)
    def save(self, who, key, outcome):
        try:
            saved = label(self.access(who), Case.objects.get(source_key=key), outcome)
        except Refused:
            return
        knows = (key, who) in self.seen
        assert saved.is_check == ((key, who) in self.offered)
        if saved.is_check:
            if not self.checked(key, who):
                assert not knows
                self.checks.append(Given(key, who, self.round, outcome, outcome, blind=True))
                self.reached.add("check")
        elif own := self.in_force(key=key, who=who):
            own[0].outcome = outcome
            if saved.blind_outcome != own[0].first:
                assert own[0].round == self.round
                assert not (own[0].blind and knows)
                own[0].first = outcome
        else:
            assert not (saved.blind and knows)
            self.given.append(Given(key, who, self.round, outcome, outcome, saved.blind))
            self.reached.add("blind" if saved.blind else "not blind")

    @rule(who=people, outcome=outcomes, saves=st.booleans())
    def take_the_next(self, who, outcome, saves):
        case = claim_next_case(access=self.access(who))
        if case and case.status != "open" and (case.source_key, who) not in self.offered:
            assert case.status == "gold"
            assert not any((each.key, each.who) == (case.source_key, who) for each in self.given)
            self.offered.add((case.source_key, who))
        if case and saves:
            self.save(who, case.source_key, outcome)

    @rule(who=people, outcome=outcomes)
    def work_on(self, who, outcome):
        for _ in KEYS:
            self.take_the_next(who, outcome, saves=True)

    @rule(who=people, key=keys)
    def withdraw(self, who, key):
        with suppress(Refused):
            withdraw(self.access(who), Case.objects.get(source_key=key))
            [own] = self.checked(key, who) or self.in_force(key=key, who=who)
            assert own.round == self.round
            (self.checks if self.checked(key, who) else self.given).remove(own)

    @rule(who=people)
    def read_everything(self, who):
        for case in Case.objects.all():
            shown = read_discussion(access=self.access(who), case=case)
            if shown and any(each.actor not in (None, self.users[who]) for each in shown.history):
                self.seen.add((case.source_key, who))

    @rule(key=keys, outcome=outcomes)
    def decide(self, key, outcome):
        decide(self.access("lead"), Case.objects.get(source_key=key), outcome)
        self.decided[key] = outcome

    @rule(
        sent=st.sampled_from([KEYS, KEYS[:1], ()]),
        limit=st.sampled_from([None, None, 2]),
        labels=st.sampled_from([None, None, 1, 3]),
    )
    def open_a_round(self, sent, limit, labels):
        asked = {"relabel": Q(source_key__in=sent), "limit": limit, "labels_per_case": labels}
        with suppress(Refused):
            open_round(study=Study.objects.get(), name=str(self.round + 1), **asked)
            self.closed.append(self.open_figures())
            emptied = {key for key in sent if self.in_force(key=key) or key in self.decided}
            for each in self.given:
                each.sent_back |= each.key in emptied
            self.decided = {key: said for key, said in self.decided.items() if key not in sent}
            # Fewer labels per case take away no label, no held seat and no seat to come back to.
            for case in Case.objects.all():
                self.room[case.source_key] = max(case.required_labels, case.seats.count())
                assert case.seats.count() <= 3

    @rule(who=people)
    def set_aside(self, who):
        lead = self.access("lead")
        with suppress(Refused):
            count = set_aside(access=lead, annotator=self.users[who], reason="Careless.")
            own = self.in_force(who=who)
            assert count == len(own)
            checks = [each for each in self.checks if not (each.aside or each.sent_back)]
            for each in own + [each for each in checks if each.who == who]:
                each.aside = lead.study.set_aside.latest("pk").pk

    @rule()
    def restore(self):
        lead = self.access("lead")
        for aside in lead.study.set_aside.order_by("-pk")[:1]:
            free = set(
                Seat.objects.filter(annotator=None).values_list("case__source_key", flat=True)
            )
            restore_labels(access=lead, aside=aside)
            for each in self.given:
                if each.aside == aside.pk and (each.sent_back or each.key in free):
                    each.aside = None
                    self.reached.add("restored")
            for each in self.checks:
                if each.aside == aside.pk:
                    each.aside = None

    @invariant()
    def closed_rounds_never_change_and_the_open_one_has_the_blind_labels(self):
        found = [each.blind for each in rounds_of(Study.objects.get())]
        assert found == [*self.closed, self.open_figures()]
        assert_patterns_hold()

    @invariant()
    def a_check_lasts_until_its_case_needs_labels_again(self):
        waiting = set(Case.objects.filter(status="open").values_list("source_key", flat=True))
        self.offered = {(key, who) for key, who in self.offered if key not in waiting}
        for each in self.checks:
            each.sent_back |= each.key in waiting
        stored = Label.with_checks.filter(is_check=True)
        assert sorted(stored.values_list("case__source_key", "annotator__username")) == sorted(
            (each.key, each.who) for each in self.checks if not (each.aside or each.sent_back)
        )

    @invariant()
    def no_label_is_lost_and_no_case_is_overfilled(self):
        assert Label.of_all_rounds.count() == len(self.given) + len(self.checks)
        held = sorted((each.key, each.who) for each in self.in_force())
        filled = Seat.objects.exclude(annotator=None).filter(lease_expires_at=None)
        for rows in (Label.objects.all(), filled):
            assert sorted(rows.values_list("case__source_key", "annotator__username")) == held
        assert all(len(self.in_force(key=key)) <= room for key, room in self.room.items())

    @invariant()
    def gold_follows_from_the_labels_in_force(self):
        expected = {}
        for key, required in Case.objects.values_list("source_key", "required_labels"):
            said = [each.outcome for each in self.in_force(key=key)]
            if len(said) >= required and len(set(said)) == 1:
                expected[key] = said[0]
        expected |= self.decided
        assert dict(Gold.objects.values_list("case__source_key", "outcome")) == expected
        assert Tally.objects.get().gold == len(expected)


def test_any_history_keeps_closed_rounds_fixed_and_blind_labels_blind(study, monkeypatch):
    monkeypatch.setattr(steps, "PAUSES", ())
    add_cases(study, len(KEYS))
    Study.objects.update(check_rate=50)
    users = {who: member(study, who, "annotator").user for who in NAMES}
    users["lead"], reached = member(study, "lead", "adjudicator", "researcher").user, set()
    run_state_machine_as_test(
        lambda: Rounds(users, reached), settings=settings(max_examples=25, stateful_step_count=20)
    )
    assert reached >= {"blind", "not blind", "restored", "check"}
