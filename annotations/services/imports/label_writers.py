"""The two things that a file's labels can become: gold, or one annotator's work."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Protocol

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from annotations.core.errors import BadFile
from annotations.core.importing.labels import LabelRow
from annotations.core.labelling.settlement import Ruling, View
from annotations.core.taxonomy import Outcome
from annotations.models import (
    Case,
    Decision,
    Gold,
    HistoryEntry,
    Label,
    Seat,
    Skip,
    Study,
    Unblinding,
)
from annotations.services.accounts import unsaved_account
from annotations.services.decisions import record_decisions
from annotations.services.gold import settle_cases
from annotations.services.history import new_entry
from annotations.services.labels import label_columns

Rows = Mapping[Case, LabelRow]


class Writer(Protocol):
    def obstacles(self, rows: Rows) -> Iterator[tuple[Case, BadFile | None]]:
        """The cases that take no label: with the reason, or None where it is there already."""

    def write(self, rows: Rows, source: str) -> None:
        """Store labels that met no obstacle, on locked cases."""


class AsGold:
    def obstacles(self, rows: Rows) -> Iterator[tuple[Case, BadFile | None]]:
        gold = _views(Gold.objects.filter(case__in=rows))
        decisions = Decision.objects.filter(case__in=rows).order_by("pk")
        rulings = dict(decisions.values_list("case", "ruling"))
        for case, row in rows.items():
            if case.pk in gold:
                yield case, _differs(row, gold[case.pk], "the case's gold is", "an adjudicator")
            elif rulings.get(case.pk) == Ruling.REOPENED:
                yield case, row.conflict("conflict: an adjudicator has reopened the case")

    def write(self, rows: Rows, source: str) -> None:
        assessments = {case: row.assessment for case, row in rows.items()}
        record_decisions(assessments, ruling=Ruling.IMPORTED, source=source)


class AsAnnotator:
    """An account that does not exist yet is made without a way to sign in. None gets a role."""

    def __init__(self, study: Study, name: str) -> None:
        self.study = study
        known = User.objects.filter(username=User.normalize_username(name)).first()
        self.user = known or unsaved_account(name=name)

    def obstacles(self, rows: Rows) -> Iterator[tuple[Case, BadFile | None]]:
        name, user_id = self.user.username, self.user.pk or 0
        labels = Label.objects.filter(case__in=rows, annotator=user_id)
        own = _views(labels)
        seen = Unblinding.objects.filter(case__in=rows, user=user_id)
        unblinded = set(seen.values_list("case", flat=True))
        seats = self._seats(rows)
        for case, row in rows.items():
            if case.pk in own:
                yield case, _differs(row, own[case.pk], f"{name} has labelled the case", name)
            elif case.pk in unblinded:
                yield case, row.conflict(f"{name} has seen what others said about the case")
            elif case not in seats:
                cause = "others hold or have filled the case's seats; raise the labels per case"
                yield case, row.conflict(cause)

    def write(self, rows: Rows, source: str) -> None:
        if self.user.pk is None:
            self.user.save()
        seats = [seat.pk for seat in self._seats(rows).values()]
        Seat.objects.filter(pk__in=seats).update(annotator=self.user, lease_expires_at=None)
        Skip.objects.filter(case__in=rows, user=self.user).delete()
        entries = {case: self._entries(case, row, source) for case, row in rows.items()}
        HistoryEntry.objects.bulk_create(entry for each in entries.values() for entry in each)
        Label.objects.bulk_create(
            Label(
                case=case,
                annotator=self.user,
                blind_outcome=row.blind_view.outcome,
                blind_stance=row.blind_view.stance,
                blind_factors=list(row.blind_view.factors),
                revision=entries[case][-1],
                aids=row.aids,
                seconds=row.seconds,
                **label_columns(row.assessment),
            )
            for case, row in rows.items()
        )
        Unblinding.objects.bulk_create(
            Unblinding(case=case, user=self.user) for case in rows if len(entries[case]) > 1
        )
        settle_cases(list(rows))

    def _entries(self, case: Case, row: LabelRow, source: str) -> list[HistoryEntry]:
        """The label, after the blind one where the file says that it was another."""
        kinds = HistoryEntry.Kind
        entry = new_entry(case, kinds.LABELLED, self.user, row.assessment, source=source)
        if (view := row.blind_view) == row.assessment.view:
            return [entry]
        entry.kind = kinds.POSITION
        details = {"source": source, "stance": view.stance, "factors": view.factors}
        blind = HistoryEntry(
            case=case,
            kind=kinds.LABELLED,
            actor=self.user,
            outcome=view.outcome,
            details={name: value for name, value in details.items() if value},
            created_at=entry.created_at,
        )
        return [blind, entry]

    def _seats(self, rows: Rows) -> dict[Case, Seat]:
        """The seat that this person holds or can take, in each case that has one."""
        now = timezone.now()
        by_case = defaultdict(list)
        for seat in Seat.objects.filter(case__in=rows).order_by("number"):
            by_case[seat.case_id].append(seat)
        chosen = {}
        for case in rows:
            seats = by_case[case.pk]
            free = [seat for seat in seats if seat.is_free(now)]
            if own := [seat for seat in seats if seat.annotator_id == (self.user.pk or 0)]:
                chosen[case] = own[0]
            elif len(seats) - len(free) < case.required_labels:
                chosen[case] = min(free, key=lambda seat: seat.annotator_id is not None)
        return chosen


def _views(findings: QuerySet[Gold] | QuerySet[Label]) -> dict[int, View]:
    rows = findings.values_list("case", "outcome", "stance", "factors")
    return {case: View(outcome, stance, tuple(factors)) for case, outcome, stance, factors in rows}


def _differs(row: LabelRow, held: View, subject: str, owner: str) -> BadFile | None:
    if held == row.assessment.view:
        return None
    if held.outcome == row.assessment.outcome:
        return row.conflict(
            f"conflict: {subject} {Outcome(held.outcome).display} with another stance or other "
            f"factors; only {owner} can change that"
        )
    return row.conflict(
        f"conflict: {subject} {Outcome(held.outcome).display}, not "
        f"{row.assessment.outcome.display}; only {owner} can change that"
    )
