from django.db import transaction

from annotations.core.errors import Conflict
from annotations.core.taxonomy import Outcome
from annotations.models import Case, Gold, PracticeLabel, Role, Unblinding
from annotations.selectors.practice import practice_labels, practice_left
from annotations.selectors.visibility import Access
from annotations.services.cases import lock_case


@transaction.atomic
def practise(*, access: Access, case: Case, outcome: Outcome) -> None:
    """Record a first attempt. Its feedback shows gold, so the person can never label the case."""
    access.require(Role.ANNOTATOR)
    lock_case(case)
    if practice_labels(access).filter(case=case).exists():
        return
    if not practice_left(access).filter(pk=case.pk).exists():
        raise Conflict("This is not one of your practice cases. Reload to go on.")
    gold = Gold.objects.get(case=case)
    PracticeLabel.objects.create(
        case=case, user=access.user, outcome=outcome, gold_outcome=gold.outcome
    )
    Unblinding.objects.get_or_create(case=case, user=access.user)
