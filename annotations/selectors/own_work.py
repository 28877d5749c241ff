"""An annotator's own work, with nothing that hints at anybody else's."""

from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet

from annotations.models import Case, HistoryEntry, Label, PracticeLabel, Seat, Skip
from annotations.selectors.cases import study_labels
from annotations.selectors.prepared import Prepared
from annotations.selectors.queue import own_queue
from annotations.selectors.visibility import Access, checks, reviews, with_state

Kind = HistoryEntry.Kind
SAVES = (Kind.LABELLED, Kind.REVISED, Kind.POSITION)


def labels(access: Access) -> QuerySet[Label]:
    """The latest first."""
    own = study_labels(access.study, Label.with_checks).filter(annotator=access.user)
    return own.select_related("case").order_by("-revision")


def label_on(access: Access, case: Case) -> Label | None:
    if label := _label.first(case=case.pk, user=access.user.pk):
        label.case, label.annotator = case, access.user
    return label


@Prepared
def _label(*, case: int, user: int) -> QuerySet[Label]:
    return with_state(Label.with_checks.filter(case=case, annotator=user))


def entries(access: Access, case: Case) -> list[HistoryEntry]:
    """The person's part of the case's history since a label of theirs last went out of force."""
    own = [each for each in _history(case=case.pk) if each.actor_id == access.user.pk]
    ends = (n for n, each in enumerate(own) if each.kind in (Kind.SENT_BACK, Kind.SET_ASIDE))
    return own[max(ends, default=0) :]


def saves_in_force(access: Access, case: Case) -> list[HistoryEntry]:
    """The saves that Undo can go back through, the present label last."""
    saves: list[HistoryEntry] = []
    for entry in entries(access, case):
        if entry.kind == Kind.WITHDRAWN:
            saves.clear()
        elif entry.details.get("undo"):
            saves.pop()
        elif entry.kind in SAVES:
            saves.append(entry)
    return saves


@Prepared
def _history(*, case: int) -> QuerySet[HistoryEntry]:
    return HistoryEntry.objects.filter(case=case).order_by("pk")


def skipped_cases(access: Access) -> QuerySet[Skip]:
    """Those that are still in the queue, the latest first."""
    queued = own_queue(access).filter(pk=OuterRef("case"))
    skips = Skip.objects.filter(Exists(queued) | checks(access.user.pk, "case"), user=access.user)
    return skips.select_related("case").order_by("-created_at")


def previous_case(access: Access, before: datetime | None) -> Case | None:
    """The one that the annotator last labelled or skipped, before that moment."""
    saved, skips = labels(access).select_related("revision"), skipped_cases(access)
    if before:
        saved = saved.filter(revision__created_at__lt=before)
        skips = skips.filter(created_at__lt=before)
    visits = [(each.revision.created_at, each.case) for each in saved[:1]]
    visits += [(each.created_at, each.case) for each in skips[:1]]
    return max(visits, key=lambda visit: visit[0])[1] if visits else None


def practice_labels(access: Access) -> QuerySet[PracticeLabel]:
    return PracticeLabel.objects.filter(user=access.user, case__study=access.study)


def practice_left(access: Access) -> QuerySet[Case]:
    """Practice cases that the person has not tried, and has no part in as an annotator."""
    cases = Case.objects.filter(study=access.study, practice=True, gold__isnull=False)
    return cases.filter(
        ~Exists(PracticeLabel.objects.filter(case=OuterRef("pk"), user=access.user)),
        ~Exists(Seat.objects.filter(case=OuterRef("pk"), annotator=access.user)),
        ~checks(access.user.pk),
        ~reviews(access.user.pk),
    ).order_by("pk")


class PracticeResult:
    def __init__(self, access: Access) -> None:
        attempts = practice_labels(access).select_related("case").order_by("pk")
        self.mistakes = [each for each in attempts if each.outcome != each.gold_outcome]
        self.tried, self.matched = len(attempts), len(attempts) - len(self.mistakes)
        self.left = practice_left(access).count()


def held_by_practice(access: Access) -> PracticeResult | None:
    """Their result, if it is short of the pass mark. Having labelled without practice passes."""
    mark = access.study.pass_mark
    if not mark or access.terms.passed:
        return None
    result = PracticeResult(access)
    if not result.tried and labels(access).exists():
        return None
    return result if result.left or 100 * result.matched < mark * result.tried else None
