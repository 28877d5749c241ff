from collections.abc import Collection

from django.contrib.auth.models import User
from django.db import transaction

from annotations.core.errors import Conflict
from annotations.models import Membership, Role, Study
from annotations.selectors.team import studies_run_only_by
from annotations.selectors.visibility import Access
from annotations.services.seats import release_seats
from annotations.services.studies import lock_study


def grant_roles(*, study: Study, user: User, roles: Collection[Role]) -> None:
    Membership.objects.bulk_create(
        (Membership(study=study, user=user, role=role) for role in roles), ignore_conflicts=True
    )
    study.memberships.filter(user=user, role__in=roles).update(unconfirmed=False)


@transaction.atomic
def change_roles(*, access: Access, user: User, roles: Collection[Role]) -> None:
    """Give a member exactly these roles; none removes them. Their labels always stay."""
    study = access.study
    # Two researchers who remove each other take turns here, and the second is refused.
    lock_study(study)
    Access(access.user, study).require(Role.RESEARCHER)
    held = study.memberships.filter(user=user)
    if not held.exists():
        raise Conflict(f"{user} is not in this study. Send them an invitation.")
    if Role.RESEARCHER not in roles and study in studies_run_only_by(user):
        raise Conflict(f"{user} is the study's only researcher. Make somebody else one first.")
    held.exclude(role__in=roles).delete()
    grant_roles(study=study, user=user, roles=roles)
    if Role.ANNOTATOR not in roles:
        release_seats(access=Access(user, study))
