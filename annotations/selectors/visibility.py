"""Every rule about who may see what, who is blind, and whose blind label is fixed."""

from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from annotations.core.errors import Forbidden
from annotations.core.labelling.guideline import Tag
from annotations.core.labelling.settlement import Status
from annotations.models import (
    Case,
    Check,
    Decision,
    Deletion,
    DisputeNotice,
    Gold,
    HistoryEntry,
    Label,
    Membership,
    Review,
    Role,
    Seat,
    Sight,
    Study,
    Unblinding,
)
from annotations.selectors.prepared import Prepared
from annotations.selectors.studies import tags_by_version


@dataclass(frozen=True)
class Access:
    """A person in a study. Site administrators are researchers in every study."""

    user: User
    study: Study

    @cached_property
    def memberships(self) -> dict[str, Membership]:
        return {each.role: each for each in _roles(study=self.study.pk, user=self.user.pk)}

    @property
    def terms(self) -> Membership:
        """On which the person labels. For somebody who is no annotator, they set no limit."""
        return self.memberships.get(Role.ANNOTATOR) or Membership()

    @cached_property
    def guideline_tags(self) -> dict[int, dict[str, Tag]]:
        """By version. A save and the next case's page share this one query."""
        return tags_by_version(self.study)

    @cached_property
    def roles(self) -> Set[Role]:
        """In their usual order."""
        held = {*self.memberships, Role.RESEARCHER} if self.user.is_superuser else self.memberships
        return dict.fromkeys(role for role in Role if role in held).keys()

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
def _roles(*, study: int, user: int) -> QuerySet[Membership]:
    return Membership.objects.filter(study=study, user=user)


def studies_of(user: User | AnonymousUser, role: Role | None = None) -> QuerySet[Study]:
    if not isinstance(user, User) or not user.is_active:
        return Study.objects.none()
    if user.is_superuser and role in (None, Role.RESEARCHER):
        return Study.objects.all()
    memberships = Membership.objects.filter(user=user, role__in=[role] if role else Role.values)
    return Study.objects.filter(pk__in=memberships.values("study"))


def is_researcher(user: User | AnonymousUser) -> bool:
    """Whether the person may enter the admin."""
    return user.is_superuser or studies_of(user, Role.RESEARCHER).exists()


def may_create_study(user: User) -> bool:
    """Researchers may, also after their only study has been deleted."""
    own = Q(researchers=user) | Q(deleted_by=user)
    return is_researcher(user) or Deletion.objects.filter(own, study=None).exists()


def require_study_creator(user: User) -> None:
    if not may_create_study(user):
        raise Forbidden("Only researchers and site administrators can create a study.")


def labelled_by(user: int) -> Exists:
    """Like the others below, a condition on cases. `holds` asks it of a single one."""
    return Exists(Label.objects.filter(case=OuterRef("pk"), annotator=user))


def unblinded(user: int | OuterRef, case: str = "pk") -> Exists:
    """The person has been shown what others said."""
    return Exists(Unblinding.objects.filter(case=OuterRef(case), user=user))


def knows_of_others(user: int | OuterRef, case: str = "pk") -> Q:
    """The person has been shown what others said, or told that it differs from their label."""
    noticed = DisputeNotice.objects.filter(case=OuterRef(case), user=user)
    return Q(unblinded(user, case)) | Q(Exists(noticed))


@Prepared
def has_sight(*, case: int, user: int) -> QuerySet[Sight]:
    return Sight.objects.filter(case=case, user=user)


def checks(user: int, case: str = "pk") -> Exists:
    """The case was given to the person as a check."""
    return Exists(Check.objects.filter(case=OuterRef(case), user=user))


def reviews(user: int, case: str = "pk") -> Exists:
    """The person has yet to choose on the case in a second look, and may see nothing said of it."""
    return Exists(Review.objects.filter(case=OuterRef(case), look__reviewer=user, choice=None))


def require_choice(access: Access, case: Case) -> None:
    if holds(reviews(access.user.pk), case):
        raise Forbidden("This case is in your second look. Choose its outcome on its page first.")


def hidden_from(annotator: int) -> Q:
    """The annotator has a part in the case or could take one, and has been shown nothing of it.

    No list may show them its labels, status, gold or verdicts.
    """
    seated = Exists(Seat.objects.filter(case=OuterRef("pk"), annotator=annotator))
    return (Q(status=Status.OPEN) | Q(seated) | Q(checks(annotator))) & ~Q(unblinded(annotator))


def unseen_gold(access: Access) -> QuerySet[Case]:
    """The cases that the person has had no part in, and knows from no page or precedent."""
    part = Exists(HistoryEntry.objects.filter(case=OuterRef("pk"), actor=access.user))
    precedent = Q(gold__decision__precedent__gt="")
    return access.study.cases.exclude(part | unblinded(access.user.pk) | precedent)


def holds(condition: Q | Exists, case: Case) -> bool:
    return Case.with_hidden.filter(condition, pk=case.pk).exists()


def with_state(labels: QuerySet[Label]) -> QuerySet[Label]:
    """Adds what each label's annotator may still do with it, as `Label` describes."""
    annotator, case = OuterRef("annotator"), OuterRef("case")
    # A check behaves like a label on a case that still waits for others.
    ruled_on = Q(Exists(Gold.objects.filter(case=case, decision__isnull=False)), is_check=False)
    # A reopening does not free it: whatever is saved after one is a position, which keeps it fixed.
    later_rulings = Decision.objects.filter(case=case, entry__gt=OuterRef("revision"))
    ruled_since = Q(Exists(later_rulings), is_check=False)
    restated = Q(revision__kind=HistoryEntry.Kind.POSITION)
    earlier = Q(round__lt=F("case__study__round"))
    fixed = knows_of_others(annotator, "case") | ruled_on | ruled_since | restated | earlier
    given = Label.objects.filter(case=case).values("case").annotate(n=Count("pk")).values("n")
    states = {
        "fixed": fixed,
        "closed": Q(unblinded(annotator, "case")) | ruled_on,
        "undoable": ~fixed & (Q(is_check=True) | Q(case__required_labels__gte=given)),
    }
    return labels.annotate(**states)


def may_see_opinions(access: Access, case: Case) -> bool:
    """Whether others' labels, the discussion, the history, the status and gold may be shown.

    Being an annotator outweighs any other role while the person could still label the case.
    Show them through `services.discussion.read_discussion`, which records the unblinding.
    """
    if holds(reviews(access.user.pk), case):
        return False
    oversees = access.adjudicator or access.researcher
    if not access.annotator:
        return oversees
    labelled = holds(labelled_by(access.user.pk), case)
    if holds(hidden_from(access.user.pk), case):
        # A check never settles, so a case that ended in agreement must not be seen to either.
        agreed = Q(status=Status.GOLD, gold__decision=None)
        like_a_check = access.study.check_rate and not access.researcher and holds(agreed, case)
        return labelled and case.status != Status.OPEN and not like_a_check
    return labelled or oversees


def visible_precedents(access: Access) -> QuerySet[Decision]:
    """Published decisions that still stand, less any on a case that this person is labelling."""
    labelling = Seat.objects.filter(
        case=OuterRef("case"), annotator=access.user, lease_expires_at__isnull=False
    )
    standing = Decision.objects.filter(case__study=access.study, case__gold__decision=F("pk"))
    at_work = Exists(labelling) | checks(access.user.pk, "case") | reviews(access.user.pk, "case")
    return standing.exclude(precedent="").exclude(at_work).order_by("pk")
