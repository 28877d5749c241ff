"""Who is in which study."""

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, QuerySet

from annotations.core.batches import by_key
from annotations.models import Label, Membership, Role, Study
from annotations.selectors.cases import study_labels
from annotations.selectors.own_work import held_by_practice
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
