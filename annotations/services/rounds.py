"""Closing a round and opening the next, and taking labels out of force."""

from collections import Counter
from datetime import date

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel

from annotations.core.errors import Conflict, Refused
from annotations.core.labelling.settlement import Status
from annotations.models import (
    Case,
    Decision,
    DisputeNotice,
    HistoryEntry,
    Label,
    Role,
    Seat,
    SetAside,
    Sight,
    Study,
    Unblinding,
)
from annotations.models.studies import MAX_LABELS_PER_CASE, MAX_ROUND_CASES
from annotations.selectors.agreement import open_round_counts
from annotations.selectors.cases import has_label
from annotations.selectors.queue import offered_cases
from annotations.selectors.studies import round_names
from annotations.selectors.visibility import Access
from annotations.services.cases import required_labels
from annotations.services.gold import settle_cases
from annotations.services.settings import FitSeats
from annotations.services.steps import CaseStep, commit_steps, large_change, stage_cases

RELABEL = {"none": Q(pk=None), "disputed": Q(status=Status.DISPUTED), "all": Q()}


class SentBack(BaseModel):
    """The cases that a new round takes from earlier ones, and what they give up."""

    cases: int
    gold: int
    decided: int
    """Of the gold, that which an adjudicator decided or an import gave."""

    def __str__(self) -> str:
        return f"Cases sent back: {self.cases:,}. Gold withdrawn: {self.gold:,}."


def open_round(
    *,
    study: Study,
    name: str,
    relabel: Q = RELABEL["none"],
    limit: int | None = None,
    labels_per_case: int | None = None,
    dry_run: bool = False,
) -> SentBack:
    """Close the open round, and send the cases that `relabel` matches into the next."""
    with large_change(study):
        study.refresh_from_db()
        _check(study, name := name.strip(), limit, labels_per_case)
        sent = study.cases.filter(relabel).filter(Q(has_label()) | Q(status=Status.GOLD))
        gold, decided = sent.filter(status=Status.GOLD), sent.filter(gold__decision__isnull=False)
        counts = SentBack(cases=sent.count(), gold=gold.count(), decided=decided.count())
        first = _first_cases(study, sent, limit) if limit else []
        if dry_run:
            return counts
        stage_cases(study, SendBack, sent)
        for own, cases in ((study.round_labels, study.round_cases), (labels_per_case, first)):
            if own:
                waiting = study.cases.filter(Q(pk__in=cases) if cases else Q(), status=Status.OPEN)
                stage_cases(study, FitSeats, waiting)
        with commit_steps(study):
            # This waits for every save that has called `hold_round`, and makes the next ones wait.
            study.refresh_from_db(from_queryset=Study.objects.select_for_update())
            patterns, marks = open_round_counts(study)
            study.closed_rounds.create(
                number=study.round, name=study.round_name, patterns=patterns, marks=marks
            )
            study.round, study.round_name = study.round + 1, name
            study.round_cases, study.round_labels = first, labels_per_case
            study.save()
    return counts


def cases_to_relabel(study: Study, kind: str, ids: list[str]) -> Q:
    """Those of one of the kinds in `RELABEL`, and those with these ids."""
    known = study.cases.filter(public_id__in=ids).values_list("public_id", flat=True)
    if unknown := set(ids) - set(known):
        raise Refused(f"The study has no case {min(unknown)!r}. Give ids as exports have them.")
    return RELABEL[kind] if kind == "all" else RELABEL[kind] | Q(public_id__in=ids)


def _check(study: Study, name: str, limit: int | None, labels_per_case: int | None) -> None:
    if not (0 < len(name) <= 50 and name.isprintable()):
        raise Refused("A round needs a name of 1 to 50 characters, on one line.")
    if name in round_names(study).values():
        raise Conflict(f"There is already a round {name!r}. Choose another name.")
    if limit is not None and not 0 < limit <= MAX_ROUND_CASES:
        raise Refused(f"A round can be limited to between 1 and {MAX_ROUND_CASES:,} cases.")
    if labels_per_case is not None and not 0 < labels_per_case <= MAX_LABELS_PER_CASE:
        raise Refused(f"A case takes between 1 and {MAX_LABELS_PER_CASE} labels.")


def _first_cases(study: Study, sent: QuerySet[Case], limit: int) -> list[int]:
    """Those that are sent back, and then those of the queue that nobody has labelled."""
    offered = offered_cases(study.pk, study.excluded_categories).values_list("pk", flat=True)
    untouched = offered.filter(~has_label(), status=Status.OPEN)
    if first := [*offered.filter(pk__in=sent)[:limit], *untouched[:limit]][:limit]:
        return first
    raise Refused("No case would be in this round. Import some, or send some back.")


class SendBack(FitSeats):
    """A label that was given in the new round before this step stays in force."""

    cases_a_step = CaseStep.cases_a_step

    def apply(self, study: Study) -> Counter[str]:
        cases = self.lock()
        earlier = Q(case__in=self.cases, round__lt=study.round)
        _vacate(study, self.cases, Label.objects.filter(earlier), HistoryEntry.Kind.SENT_BACK)
        Label.of_all_rounds.filter(earlier).update(sent_back=True)
        Decision.objects.filter(case__in=self.cases).update(sent_back=True)
        labelled = Label.objects.filter(case=OuterRef("case"), annotator=OuterRef("user"))
        for model in (Unblinding, DisputeNotice):
            seen = model.objects.filter(~Exists(labelled), case__in=self.cases)
            _note_sights(list(seen.values_list("case", "user")))
            seen.delete()
        settle_cases(cases, f"It was sent into the round {study.round_name!r}.")
        return super().apply(study)


def _vacate(study: Study, cases: list[int], labels: QuerySet[Label], kind: str) -> None:
    """Free the seats of labels that are about to go out of force. Their cases must be locked."""
    _record_move(labels, kind)
    own = labels.filter(case=OuterRef("case"), annotator=OuterRef("annotator"))
    Seat.objects.filter(Exists(own), case__in=cases).update(annotator=None)
    # The case browser and the exports show labels without recording who has read them.
    people = User.objects.filter(Q(memberships__study=study) | Q(is_superuser=True)).distinct()
    readers = [user.pk for user in people if Access(user, study).browses_cases]
    _note_sights([(case, user) for case in cases for user in readers])


def _record_move(labels: QuerySet[Label], kind: str) -> None:
    """An imported label's entry belongs to its import, and so goes if that is undone."""
    rows = labels.values_list("case", "annotator", "revision__source", "is_check")
    marks = {True: {"check": True}, False: {}}
    HistoryEntry.objects.bulk_create(
        HistoryEntry(case_id=case, kind=kind, actor_id=by, source_id=source, details=marks[check])
        for case, by, source, check in rows
    )


def _note_sights(pairs: list[tuple[int, int]]) -> None:
    sights = (Sight(case_id=case, user_id=user) for case, user in pairs)
    Sight.objects.bulk_create(sights, ignore_conflicts=True)


def set_aside(*, access: Access, annotator: User, reason: str, since: date | None = None) -> int:
    """Returns how many labels it took out of force. Checks go too, or they would stand out."""
    access.require(Role.RESEARCHER)
    study = access.study
    labels = Label.with_checks.filter(case__study=study, annotator=annotator)
    labels = labels.filter(labelled_at__date__gte=since) if since else labels
    with large_change(study):
        if not labels.filter(is_check=False).exists():
            raise Refused(f"{annotator} has no such labels to set aside.")
        stage_cases(study, SetLabelsAside, study.cases.filter(pk__in=labels.values("case")))
        with commit_steps(study) as counts:
            study.set_aside.create(
                annotator=annotator, since=since, reason=reason, created_by=access.user
            )
    return counts["labels"]


def restore_labels(*, access: Access, aside: SetAside) -> int:
    """Returns how many came back. One whose seat another annotator has taken stays aside."""
    access.require(Role.RESEARCHER)
    cases = access.study.cases.filter(labels__set_aside=aside)
    with large_change(access.study):
        stage_cases(access.study, RestoreLabels, cases, aside=aside.pk)
        with commit_steps(access.study) as counts:
            pass
    return counts["labels"]


class SetLabelsAside(CaseStep):
    def apply(self, study: Study) -> Counter[str]:
        cases, aside = self.lock(), study.set_aside.latest("pk")
        theirs = Label.with_checks.filter(case__in=self.cases, annotator=aside.annotator_id)
        labels = theirs.filter(is_check=False)
        _vacate(study, self.cases, theirs, HistoryEntry.Kind.SET_ASIDE)
        # This keeps the cases out of the annotator's own queue.
        barred = (Unblinding(case=case, user_id=aside.annotator_id) for case in cases)
        Unblinding.objects.bulk_create(barred, ignore_conflicts=True)
        # A pilot that asked everybody for a label could otherwise never be filled again.
        for case in Case.objects.filter(pk__in=labels.filter(round__lt=study.round).values("case")):
            if (usual := required_labels(study, case.public_id, False)) < case.required_labels:
                Case.objects.filter(pk=case.pk).update(required_labels=usual)
        count = labels.update(set_aside=aside)
        theirs.update(set_aside=aside)
        settle_cases(self.lock(), "A label was set aside.")
        return Counter(labels=count)


class RestoreLabels(CaseStep):
    aside: int

    def apply(self, study: Study) -> Counter[str]:
        cases, now = self.lock(), timezone.now()
        labels = Label.of_all_rounds.filter(case__in=self.cases, set_aside=self.aside)
        _record_move(labels.filter(is_check=True, sent_back=False), HistoryEntry.Kind.RESTORED)
        labels.filter(is_check=True).update(set_aside=None)
        seats = Seat.objects.filter(case__in=labels.filter(sent_back=False).values("case"))
        # An expired lease is taken last, since its holder may be just about to save.
        ordered = sorted(seats, key=lambda seat: seat.annotator_id is None)
        free = {seat.case_id: seat.pk for seat in ordered if seat.is_free(now)}
        annotator = study.set_aside.get(pk=self.aside).annotator
        seats.filter(pk__in=free.values()).update(annotator=annotator, lease_expires_at=None)
        _record_move(labels.filter(case__in=free), HistoryEntry.Kind.RESTORED)
        count = labels.filter(Q(case__in=free) | Q(sent_back=True)).update(set_aside=None)
        settle_cases(cases, "A label that had been set aside came back.")
        return Counter(labels=count)
