"""The two things that a file's labels can become: gold, or one annotator's work."""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, ProtectedError, QuerySet
from django.utils import timezone
from pydantic import TypeAdapter

from annotations.core.batches import batches, by_key
from annotations.core.importing.labels import LabelRow
from annotations.core.labelling.assessment import Assessment
from annotations.core.labelling.settlement import Ruling, View
from annotations.core.taxonomy import Outcome
from annotations.models import (
    Case,
    Claim,
    Decision,
    Gold,
    HistoryEntry,
    Label,
    Seat,
    Sight,
    Skip,
    Source,
    Study,
    TraceSet,
    Unblinding,
)
from annotations.selectors.visibility import checks, knows_of_others
from annotations.services.accounts import account_named, unsaved_account
from annotations.services.decisions import record_decisions
from annotations.services.gold import settle_cases
from annotations.services.labels import label_columns, new_entry
from annotations.services.steps import ROWS_A_STEP, ChangeStep

Kind = HistoryEntry.Kind
NO_SEAT = "others hold or have filled the case's seats; raise the labels per case"


class ImportedLabel(NamedTuple):
    assessment: Assessment
    blind_view: View
    aids: bool | None
    seconds: float | None
    blind: bool = True

    @classmethod
    def of(cls, row: LabelRow) -> Self:
        blind_view = (row.first or row.assessment).view
        return cls(row.assessment, blind_view, row.aids, row.seconds, row.blind)


LABEL = TypeAdapter(ImportedLabel)
Obstacles = Iterator[tuple[int, str | None]]


class LabelWriter(ChangeStep):
    """Writes one batch of a file's labels, and counts those that people made needless meanwhile."""

    source: int = 0
    name: str = ""
    """The annotator's. Gold has none."""
    labels: dict[int, ImportedLabel] = {}
    """By case."""

    def steps(self, rows: dict[int, LabelRow], source: int = 0) -> Iterator[Self]:
        for batch in batches(sorted(rows), ROWS_A_STEP):
            labels = {case: ImportedLabel.of(rows[case]) for case in batch}
            yield self.model_copy(update={"labels": labels, "source": source})

    def claim(self, source: Source, rows: dict[int, LabelRow]) -> None:
        """Keep what the file says, also of the cases that have their label already."""
        source.records += len(rows)
        source.annotators += [self.name] if self.name and rows else []
        claim = partial(Claim, source=source, kind=Claim.Kind.LABEL, annotator=self.name)
        for labels in (step.labels for step in self.steps(rows)):
            said = {pk: LABEL.dump_json(labels[pk], exclude_defaults=True) for pk in labels}
            Claim.objects.bulk_create(claim(case_id=pk, content=said[pk].decode()) for pk in said)
            sets = TraceSet.with_hidden.filter(cases__in=said).values_list("name", flat=True)
            source.sets = sorted({*source.sets, *sets})

    @abstractmethod
    def obstacles(self, cases: Sequence[Case], promised: Counter[int]) -> Obstacles:
        """The cases that take no label: with the reason, or None where it is there already.

        `promised` counts the seats that this import will take for other people, by case.
        """

    def reserve(self) -> list[int]:
        """Make sure of room for the labels. Returns the cases that have none left."""
        return []

    @abstractmethod
    def write(self, cases: Sequence[Case], source: Source) -> None:
        """Store the labels of locked cases that met no obstacle."""

    def apply(self, study: Study) -> Counter[str]:
        cases = list(self.cases().select_for_update())
        obstructed = dict(self.obstacles(cases, Counter()))
        free = [case for case in cases if case.pk not in obstructed]
        self.write(free, Source.objects.get(pk=self.source))
        return Counter(overtaken=len(obstructed))

    def cases(self) -> QuerySet[Case]:
        cases = Case.with_hidden.filter(pk__in=self.labels).order_by("pk")
        return cases.only("trace_set", "category", "status", "required_labels")


class WriteGold(LabelWriter):
    def obstacles(self, cases: Sequence[Case], promised: Counter[int]) -> Obstacles:
        gold = {each.case_id: each.view for each in Gold.objects.filter(case__in=self.labels)}
        decisions = Decision.objects.filter(case__in=self.labels).order_by("pk")
        rulings = dict(decisions.values_list("case", "ruling"))
        positions = by_key((e.case_id, e.view) for e in Label.objects.filter(case__in=self.labels))
        for pk, label in self.labels.items():
            if pk in gold:
                yield pk, _conflict(label, gold[pk], "the case's gold is", "an adjudicator")
            elif rulings.get(pk) == Ruling.REOPENED:
                yield pk, "conflict: an adjudicator has reopened the case"
            elif len(set(positions[pk])) > 1:
                yield pk, "conflict: its annotators disagree, and an adjudicator settles that"

    def write(self, cases: Sequence[Case], source: Source) -> None:
        assessments = {case: self.labels[case.pk].assessment for case in cases}
        record_decisions(assessments, ruling=Ruling.IMPORTED, source=source)


class WriteLabels(LabelWriter):
    """An account that does not exist yet is made without a way to sign in. None gets a role."""

    user: int = 0
    made_account: bool = False

    def obstacles(self, cases: Sequence[Case], promised: Counter[int]) -> Obstacles:
        name, rows = self.name, self.cases().values_list("pk", flat=True)
        labels = Label.objects.filter(case__in=self.labels, annotator=self.user)
        own = {each.case_id: each.view for each in labels}
        unblinded = set(rows.filter(knows_of_others(self.user)))
        checked = set(rows.filter(checks(self.user)))
        seats = self._seats(cases, promised)
        for pk, label in self.labels.items():
            if pk in own:
                yield pk, _conflict(label, own[pk], f"{name} has labelled the case", name)
            elif pk in unblinded:
                yield pk, f"{name} has seen what others said about the case"
            elif pk in checked:
                yield pk, f"{name} has been given the case as a check"
            elif pk not in seats:
                yield pk, NO_SEAT

    def reserve(self) -> list[int]:
        if not self.user:
            self.made_account = not User.objects.filter(username=self.name).exists()
            self.user = account_named(self.name).pk
        seats = self._take_seats(list(self.cases().select_for_update()))
        return [pk for pk in self.labels if pk not in seats]

    def discard(self) -> None:
        labelled = Label.objects.filter(case=OuterRef("case"), annotator=self.user)
        seats = Seat.objects.filter(~Exists(labelled), case__in=self.labels, annotator=self.user)
        seats.filter(lease_expires_at=None).update(annotator=None)
        if self.made_account:
            RemoveUnusedAccounts(names=[self.name]).apply()

    def write(self, cases: Sequence[Case], source: Source) -> None:
        # The annotator may have undone a label meanwhile, which turns a seat back into a lease.
        self._take_seats(cases)
        Skip.objects.filter(case__in=cases, user=self.user).delete()
        user = User(pk=self.user)
        labels = {case: self.labels[case.pk] for case in cases}
        entries = {case: _entries(case, source, user, label) for case, label in labels.items()}
        HistoryEntry.objects.bulk_create(entry for each in entries.values() for entry in each)
        seen = set(Sight.objects.filter(case__in=cases, user=user).values_list("case", flat=True))
        Label.objects.bulk_create(
            Label(
                case=case,
                annotator=user,
                blind_outcome=label.blind_view.outcome,
                blind_stance=label.blind_view.stance,
                blind_factors=list(label.blind_view.factors),
                revision=entries[case][-1],
                round=source.study.round,
                blind=label.blind and case.pk not in seen,
                aids=label.aids,
                seconds=label.seconds,
                **label_columns(label.assessment),
            )
            for case, label in labels.items()
        )
        Unblinding.objects.bulk_create(
            (Unblinding(case=case, user=user) for case in cases if len(entries[case]) > 1),
            ignore_conflicts=True,
        )
        settle_cases(cases)

    def _take_seats(self, cases: Sequence[Case]) -> dict[int, int]:
        seats = self._seats(cases, Counter())
        taken = Seat.objects.filter(pk__in=seats.values())
        taken.update(annotator=self.user, lease_expires_at=None)
        return seats

    def _seats(self, cases: Sequence[Case], promised: Counter[int]) -> dict[int, int]:
        """The seat that this person holds or can take, in each case that has one."""
        now = timezone.now()
        in_order = Seat.objects.filter(case__in=self.labels).order_by("number")
        by_case = by_key((seat.case_id, seat) for seat in in_order)
        chosen = {}
        for case in cases:
            seats = by_case[case.pk]
            free = [seat for seat in seats if seat.is_free(now)]
            if own := [seat for seat in seats if seat.annotator_id == self.user]:
                chosen[case.pk] = own[0].pk
            elif len(seats) - len(free) + promised[case.pk] < case.required_labels:
                promised[case.pk] += 1
                chosen[case.pk] = min(free, key=lambda seat: seat.annotator_id is not None).pk
        return chosen


def writer_for(name: str | None) -> LabelWriter:
    if name is None:
        return WriteGold()
    known = User.objects.filter(username=User.normalize_username(name)).first()
    user = known or unsaved_account(name=name)
    return WriteLabels(name=user.username, user=user.pk or 0)


def write_later_labels(source: Source, cases: list[Case], taken: set[tuple[int, str]]) -> None:
    """Those that later imports had no need to write. `taken` names the labels that have gone."""
    later = Claim.objects.filter(kind=Claim.Kind.LABEL, case__in=cases, source__gt=source)
    files: dict[tuple[int, str], dict[int, ImportedLabel]] = defaultdict(dict)
    wanted, written = set(taken), {case for case, _ in taken}
    for claim in later.filter(source__published=True).order_by("source", "pk"):
        key = claim.case_id, claim.annotator
        if key in wanted or (not claim.annotator and claim.case_id in written):
            wanted.discard(key)
            label = LABEL.validate_json(claim.content)
            files[claim.source_id, claim.annotator][claim.case_id] = label
    for (heir, name), labels in files.items():
        writer = writer_for(name or None).model_copy(update={"labels": labels, "source": heir})
        if name:
            writer.write(list(writer.cases()), Source.objects.get(pk=heir))
        else:
            writer.apply(source.study)


def _entries(case: Case, source: Source, user: User, label: ImportedLabel) -> list[HistoryEntry]:
    """The label, after the blind one where the file says that it was another."""
    if (view := label.blind_view) == label.assessment.view:
        return [new_entry(case, Kind.LABELLED, user, label.assessment, source)]
    # An `Assessment` would ask for the reason of an unjudgeable blind label, which no file has.
    marks = Assessment.checked(outcome=Outcome.CORRECT, stance=view.stance, factors=view.factors)
    blind = new_entry(case, Kind.LABELLED, user, marks, source)
    blind.outcome = view.outcome
    return [blind, new_entry(case, Kind.POSITION, user, label.assessment, source)]


class RemoveUnusedAccounts(ChangeStep):
    """Those that an import made for its labels, and that nobody has taken."""

    names: list[str]

    def apply(self, study: Study | None = None) -> None:
        made = User.objects.filter(password__startswith=UNUSABLE_PASSWORD_PREFIX, last_login=None)
        for user in made.filter(username__in=self.names, memberships=None, api_tokens=None):
            with suppress(ProtectedError):
                user.delete()


def _conflict(label: ImportedLabel, held: View, subject: str, owner: str) -> str | None:
    given = label.assessment
    if held == given.view:
        return None
    difference = f", not {given.outcome.display}"
    if held.outcome == given.outcome:
        difference = " with another stance or other factors"
    holds = Outcome(held.outcome).display
    return f"conflict: {subject} {holds}{difference}; only {owner} can change that"
