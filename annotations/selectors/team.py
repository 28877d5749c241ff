"""Who is in which study, and which invitations and password resets hold.

A link is only as good as its issuer's rights.
"""

from http import HTTPStatus

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotations.core.batches import by_key
from annotations.core.errors import Refused
from annotations.models import (
    HistoryEntry,
    Invitation,
    Label,
    Membership,
    PasswordReset,
    Role,
    Study,
)
from annotations.models.credentials import secret_digest
from annotations.selectors.cases import study_labels
from annotations.selectors.own_labels import held_by_practice
from annotations.selectors.visibility import Access, studies_of


class Member:
    def __init__(self, user: User, held: list[Membership], invited_as: str) -> None:
        self.user, self.invited_as = user, invited_as
        self.roles = [role for role in Role if any(each.role == role for each in held)]
        self.unconfirmed = any(each.unconfirmed for each in held)
        sees_all = Role.RESEARCHER in self.roles or user.is_superuser
        self.not_blind = Role.ANNOTATOR in self.roles and sees_all


def members(study: Study) -> list[Member]:
    held = by_key((each.user, each) for each in study.memberships.select_related("user"))
    addressees = dict(study.invitations.order_by("pk").values_list("accepted_by", "addressee"))
    return [Member(user, held[user], addressees.get(user.pk, "")) for user in sorted(held, key=str)]


def annotators(study: Study) -> QuerySet[User]:
    """Everybody who may label the study or has done so, whether or not they are still in it."""
    role = Membership.objects.filter(study=study, user=OuterRef("pk"), role=Role.ANNOTATOR)
    labels = study_labels(study, Label.of_all_rounds).filter(annotator=OuterRef("pk"))
    return User.objects.filter(Exists(role) | Exists(labels)).order_by("username")


def reviewers(study: Study) -> list[User]:
    """Who can take a second look at gold. A researcher can look it up, and so is never blind."""
    people = (Access(each.user, study) for each in members(study) if each.user.is_active)
    return [each.user for each in people if each.adjudicator and not each.researcher]


def waiting_annotators(study: Study) -> list[User]:
    """Those who have finished their practice below the pass mark."""
    roles = study.memberships.filter(role=Role.ANNOTATOR, passed=False).select_related("user")
    held = {each.user: held_by_practice(Access(each.user, study)) for each in roles}
    return [user for user, result in held.items() if result and not result.left]


def outside_annotators(study: Study) -> QuerySet[User]:
    """Those with labels and no role: removed members, and the authors of imported labels."""
    return annotators(study).exclude(pk__in=study.memberships.values("user"))


def attribution_notice(study: Study, name: str) -> str | None:
    """What to tell whoever imports labels in the name of somebody who is no annotator here."""
    named = User.objects.filter(username=User.normalize_username(name))
    held = Membership.objects.filter(study=study.pk, user__in=named)
    if held.filter(role=Role.ANNOTATOR).exists():
        return None
    if held.exists() or named.filter(is_superuser=True).exists():
        return f"{name} is not an annotator here. The labels are theirs; an import gives no role."
    return (
        f"{name} is not a member of this study, and stays out: the labels are theirs, but an "
        "import gives no role and undoes no removal. To let them in, invite them on the Team page."
    )


def studies_run_only_by(user: User) -> QuerySet[Study]:
    researchers = Membership.objects.filter(role=Role.RESEARCHER, user__is_active=True)
    return Study.objects.filter(pk__in=researchers.filter(user=user).values("study")).exclude(
        pk__in=researchers.exclude(user=user).values("study")
    )


def blindness_warning(access: Access) -> str | None:
    """What to tell whoever lets one person both label a study and read all of its labels."""
    if not (access.annotator and access.researcher):
        return None
    other_role = "a site administrator" if access.user.is_superuser else "a researcher"
    return (
        f"{access.user} is both an annotator and {other_role} in {access.study}, and so is not "
        "blind: they can look up others' labels, gold and verdicts before labelling."
    )


def blindness_warnings(user: User) -> list[str]:
    accesses = (Access(user, study) for study in studies_of(user, Role.ANNOTATOR))
    return list(filter(None, map(blindness_warning, accesses)))


class DeadLink(Refused):
    status = HTTPStatus.GONE

    def __init__(self) -> None:
        super().__init__(
            "This link has been used, has expired or was withdrawn. If it was you who used it, "
            "sign in. Otherwise ask a researcher of the study for a new one."
        )


def open_invitations() -> QuerySet[Invitation]:
    runs_study = Membership.objects.filter(
        study=OuterRef("study"), user=OuterRef("issued_by"), role=Role.RESEARCHER
    )
    return Invitation.objects.filter(
        Exists(runs_study) | Q(issued_by__is_superuser=True),
        issued_by__is_active=True,
        accepted_by=None,
        expires_at__gt=timezone.now(),
    ).select_related("study", "issued_by", "account")


def find_invitation(secret: str) -> Invitation:
    invitation = open_invitations().filter(digest=secret_digest(secret)).first()
    if invitation is None:
        raise DeadLink
    issuer = Access(invitation.issued_by, invitation.study)
    if invitation.account and not unclaimed_accounts(issuer).contains(invitation.account):
        raise DeadLink
    return invitation


def unclaimed_accounts(access: Access) -> QuerySet[User]:
    """Accounts that an import made for the study's labels, and this researcher may hand over."""
    run = studies_of(access.user, Role.RESEARCHER)
    return annotators(access.study).filter(
        ~Exists(Membership.objects.filter(user=OuterRef("pk"))),
        ~Exists(Label.of_all_rounds.filter(annotator=OuterRef("pk")).exclude(case__study__in=run)),
        password__startswith=UNUSABLE_PASSWORD_PREFIX,
        last_login=None,
        is_active=True,
        is_superuser=False,
    )


def find_password_reset(secret: str) -> PasswordReset:
    if reset := pending_password_reset(digest=secret_digest(secret)):
        return reset
    raise DeadLink


def pending_password_reset(**which: object) -> PasswordReset | None:
    resets = PasswordReset.objects.filter(**which, expires_at__gt=timezone.now())
    reset = resets.select_related("user", "issued_by").first()
    if (
        reset is None
        or reset.replaces != secret_digest(reset.user.password)
        or reset_obstacle(issuer=reset.issued_by, user=reset.user)
    ):
        return None
    return reset


def reset_obstacle(*, issuer: User, user: User) -> str | None:
    """Why the issuer may not reset this password. Whoever holds the link can become the user."""
    if user == issuer:
        return "Change your own password on your account page."
    if user.is_superuser:
        return "An administrator's password can be reset only by whoever runs the server."
    if not user.is_active:
        return "This account is deactivated."
    run = studies_of(issuer, Role.RESEARCHER)
    work = HistoryEntry.objects.filter(actor=user)
    if user.has_usable_password():
        # Any researcher can import labels in any name, so those say nothing about its owner.
        work = work.filter(source=None).exclude(details__has_key="source")
    if (
        not user.memberships.filter(study__in=run).exists()
        or user.memberships.exclude(study__in=run).exists()
        or work.exclude(case__study__in=run).exists()
    ):
        return "This account has a part in a study that you do not run. Ask an administrator."
    return None
