"""Every rule about who may see what."""

from dataclasses import dataclass
from functools import cached_property

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Exists, F, OuterRef, QuerySet

from annotations.core.errors import Forbidden
from annotations.core.labelling.settlement import Status
from annotations.models import (
    Case,
    Decision,
    DisputeNotice,
    Label,
    Membership,
    Role,
    Seat,
    Study,
    Unblinding,
)
from annotations.selectors.prepared import Prepared


@dataclass(frozen=True)
class Access:
    """A person in a study. Site administrators are researchers in every study."""

    user: User
    study: Study

    @cached_property
    def roles(self) -> frozenset[str]:
        roles = frozenset(_roles(study=self.study.pk, user=self.user.pk))
        return roles | {Role.RESEARCHER} if self.user.is_superuser else roles

    @property
    def annotator(self) -> bool:
        return Role.ANNOTATOR in self.roles

    @property
    def adjudicator(self) -> bool:
        return Role.ADJUDICATOR in self.roles

    @property
    def researcher(self) -> bool:
        return Role.RESEARCHER in self.roles

    @property
    def sees_system(self) -> bool:
        """Whether the trace set and its system may be named to this person."""
        return self.study.show_system or self.researcher or not self.annotator

    @property
    def browses_cases(self) -> bool:
        """Whether this person may list cases with labels, which would unblind an annotator."""
        return self.researcher or (self.adjudicator and not self.annotator)

    def require(self, *roles: Role) -> None:
        if self.roles.isdisjoint(roles):
            wanted = " and ".join(f"{role}s" for role in roles)
            raise Forbidden(f"This is for the {wanted} of {self.study}.")


@Prepared
def _roles(*, study: int, user: int) -> QuerySet[Membership, str]:
    return Membership.objects.filter(study=study, user=user).values_list("role", flat=True)


@Prepared
def _study(*, slug: str) -> QuerySet[Study]:
    return Study.objects.filter(slug=slug)


def find_access(user: User, slug: str) -> Access | None:
    """None where there is no such study and where the person is not in it, alike."""
    study = _study.first(slug=slug)
    access = Access(user, study) if study else None
    return access if access and access.roles else None


def studies_of(user: User | AnonymousUser, role: Role | None = None) -> QuerySet[Study]:
    if not isinstance(user, User) or not user.is_active:
        return Study.objects.none()
    if user.is_superuser and role in (None, Role.RESEARCHER):
        return Study.objects.all()
    memberships = Membership.objects.filter(user=user, role__in=[role] if role else Role.values)
    return Study.objects.filter(pk__in=memberships.values("study"))


def is_researcher(user: User | AnonymousUser) -> bool:
    """Whether the person may enter the admin and create studies."""
    return user.is_superuser or studies_of(user, Role.RESEARCHER).exists()


def require_study_creator(user: User) -> None:
    if not is_researcher(user):
        raise Forbidden("Only researchers and site administrators can create a study.")


def is_unblinded(user: User, case: Case) -> bool:
    return Unblinding.objects.filter(case=case, user=user).exists()


def labels_blind(user: User, case: Case) -> bool:
    """Whether nothing has told the annotator of another's label, or that it differs."""
    noticed = DisputeNotice.objects.filter(case=case, user=user)
    return not is_unblinded(user, case) and not noticed.exists()


def may_see_opinions(access: Access, case: Case) -> bool:
    """Whether others' labels, the discussion, the history, the status and gold may be shown.

    Being an annotator outweighs any other role while the person could still label the case.
    Show them through `services.discussion.read_discussion`, which records the unblinding.
    """
    oversees = access.adjudicator or access.researcher
    if not access.annotator:
        return oversees
    labelled = Label.objects.filter(case=case, annotator=access.user).exists()
    if is_unblinded(access.user, case):
        return labelled or oversees
    if case.status == Status.OPEN:
        return False
    seated = Seat.objects.filter(case=case, annotator=access.user).exists()
    return labelled or (oversees and not seated)


def visible_precedents(access: Access) -> QuerySet[Decision]:
    """Published decisions that still stand, less any on a case that this person is labelling."""
    labelling = Seat.objects.filter(
        case=OuterRef("case"), annotator=access.user, lease_expires_at__isnull=False
    )
    return (
        Decision.objects.filter(case__study=access.study, case__gold__decision=F("pk"))
        .exclude(precedent="")
        .filter(~Exists(labelling))
        .order_by("pk")
    )
