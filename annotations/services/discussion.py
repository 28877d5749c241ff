from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from annotations.core.errors import Conflict, Forbidden, Refused
from annotations.core.labelling.assessment import Assessment
from annotations.models import Case, DisputeNotice, Gold, HistoryEntry, Label, Study, Unblinding
from annotations.selectors import own_work
from annotations.selectors.disputes import shared_history, unopened_discussions
from annotations.selectors.visibility import Access, knows_of_others, may_see_opinions
from annotations.services.cases import lock_case
from annotations.services.labels import save_label


@dataclass(frozen=True)
class Discussion:
    """Everything that people have said about a case."""

    labels: list[Label]
    history: list[HistoryEntry]
    gold: Gold | None
    version: int


@transaction.atomic
def read_discussion(*, access: Access, case: Case) -> Discussion | None:
    """What was said, or None for a person who must stay blind. Reading it ends their blindness."""
    lock_case(case)
    if not may_see_opinions(access, case):
        return None
    history = list(shared_history(case).select_related("actor"))
    others = {entry.actor_id for entry in history} - {None, access.user.pk}
    if others or any(entry.kind == HistoryEntry.Kind.IMPORTED for entry in history):
        Unblinding.objects.get_or_create(case=case, user=access.user)
    return Discussion(
        labels=list(case.labels.select_related("annotator").order_by("pk")),
        history=history,
        gold=Gold.objects.filter(case=case).select_related("decision__adjudicator").first(),
        version=history[-1].pk if history else 0,
    )


@transaction.atomic
def post_comment(*, access: Access, case: Case, text: str) -> None:
    lock_case(case)
    if not may_see_opinions(access, case):
        raise Forbidden("This case's discussion is not open to you.")
    if not text.strip():
        raise Refused("Write a comment first.")
    last = case.history.order_by("pk").last()
    said = {"kind": HistoryEntry.Kind.COMMENT, "actor_id": access.user.pk, "text": text}
    if not (last and all(getattr(last, name) == value for name, value in said.items())):
        HistoryEntry.objects.create(case=case, **said)


@transaction.atomic
def change_position(
    *, access: Access, case: Case, assessment: Assessment, seen_version: int | None = None
) -> None:
    """Restate a label in the discussion. The note says why; the label keeps its blind one."""
    lock_case(case)
    label = own_work.label_on(access, case)
    if label is None or not Unblinding.objects.filter(case=case, user=access.user).exists():
        raise Forbidden("Only a case's annotators take positions, once its discussion is open.")
    restated = {"outcome", "unjudgeable_reason", "stance", "factors"}
    restated |= {"flags", "tags"} & assessment.model_fields_set
    changes = assessment.model_dump(include=restated)
    if found := tuple(sorted({*label.citations, *assessment.citations})):
        changes["citations"] = found
    position = label.assessment.model_copy(update=changes)
    if seen_version and label.revision_id > seen_version and position != label.assessment:
        raise Conflict("You have taken a position in another tab since. Reload to see it.")
    saved = save_label(access=access, case=case, assessment=position, remark=assessment.note)
    if assessment.note and saved.revision.text != assessment.note:
        post_comment(access=access, case=case, text=assessment.note)


def notice_disputes(*, access: Access) -> int:
    """How many disputes the annotator has yet to open. Being told fixes those blind labels."""
    disputed = unopened_discussions(access)
    _notice(access.user, disputed)
    # One that arose a moment ago is not fixed yet, and so must not be counted.
    return disputed.filter(knows_of_others(access.user.pk)).count()


def notice_others_labels(*, user: User, studies: Iterable[Study]) -> None:
    """Fix a researcher's own blind labels wherever their pages could show them another's."""
    others = Label.objects.filter(case=OuterRef("pk")).exclude(annotator=user)
    own = Label.objects.filter(annotator=user).values("case")
    _notice(user, Case.objects.filter(Exists(others), pk__in=own, study__in=studies))


def _notice(user: User, cases: QuerySet[Case]) -> None:
    new = cases.exclude(knows_of_others(user.pk)).order_by("pk").values_list("pk", flat=True)
    # Asking first keeps a page that has nothing to record from waiting for SQLite's write lock.
    if new.exists():
        with transaction.atomic():
            DisputeNotice.objects.bulk_create(
                (DisputeNotice(case_id=pk, user=user) for pk in new.select_for_update()),
                ignore_conflicts=True,
            )
