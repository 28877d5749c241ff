"""Who is in which study."""

from collections import defaultdict
from dataclasses import dataclass

from django.contrib.auth.models import User

from annotations.models import Membership, Role, Study
from annotations.selectors.visibility import Access, studies_of


@dataclass(frozen=True)
class OwnStudy:
    study: Study
    roles: list[Role]


def own_studies(user: User) -> list[OwnStudy]:
    held = defaultdict(set)
    for study_id, role in Membership.objects.filter(user=user).values_list("study", "role"):
        held[study_id].add(role)
    everywhere = {Role.RESEARCHER} if user.is_superuser else set()
    return [
        OwnStudy(study, [role for role in Role if role in held[study.pk] | everywhere])
        for study in studies_of(user)
    ]


def blindness_warning(access: Access) -> str | None:
    """What to tell whoever lets one person both label a study and read all of its labels."""
    if not (access.annotator and access.researcher):
        return None
    other_role = "a site administrator" if access.user.is_superuser else "a researcher"
    return (
        f"{access.user} is both an annotator and {other_role} in {access.study}, and so is not "
        "blind: they can look up others' labels, gold and verdicts before labelling."
    )
