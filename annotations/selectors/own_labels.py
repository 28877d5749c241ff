"""An annotator's own work, with nothing that hints at anybody else's."""

from django.db.models import Exists, OuterRef, QuerySet

from annotations.core.labelling.assessment import Assessment
from annotations.models import Case, HistoryEntry, Label
from annotations.selectors.prepared import Prepared
from annotations.selectors.visibility import Access, with_state


def own_labels(access: Access) -> QuerySet[Label]:
    """The latest first."""
    in_study = Case.with_hidden.filter(pk=OuterRef("case"), study=access.study)
    labels = Label.objects.filter(Exists(in_study), annotator=access.user)
    return labels.select_related("case").order_by("-revision")


def own_label(access: Access, case: Case) -> Label | None:
    if label := _label.first(case=case.pk, user=access.user.pk):
        label.case, label.annotator = case, access.user
    return label


@Prepared
def _label(*, case: int, user: int) -> QuerySet[Label]:
    return with_state(Label.objects.filter(case=case, annotator=user))


def own_revisions(access: Access, case: Case) -> list[HistoryEntry]:
    """Everything that the annotator has saved as their label on the case, oldest first."""
    kinds = [HistoryEntry.Kind.LABELLED, HistoryEntry.Kind.REVISED, HistoryEntry.Kind.POSITION]
    entries = _history(case=case.pk)
    return [each for each in entries if each.actor_id == access.user.pk and each.kind in kinds]


@Prepared
def _history(*, case: int) -> QuerySet[HistoryEntry]:
    return HistoryEntry.objects.filter(case=case).order_by("pk")


def undone_assessment(access: Access, case: Case) -> Assessment | None:
    """What the annotator last said about a case on which they have no label now."""
    revisions = own_revisions(access, case)
    return revisions[-1].assessment if revisions else None
