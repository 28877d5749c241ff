"""Finding or creating a study, and changing its guideline and its team."""

from collections.abc import Collection

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction

from annotations.core.errors import Conflict, Refused
from annotations.core.labelling.guideline import GuidelineText, default_guideline, read_tags
from annotations.models import Guideline, Membership, Role, Study
from annotations.selectors.queue import held_seats
from annotations.selectors.studies import guideline_version
from annotations.selectors.team import studies_run_only_by
from annotations.selectors.visibility import Access
from annotations.services.seats import release_seat
from annotations.services.steps import complete_change


@transaction.atomic
def create_study(
    *, slug: str, name: str = "", researcher: User | None = None, illustrative: bool = False
) -> Study:
    study = Study(slug=slug, name=name or slug, illustrative=illustrative)
    study.withhold_aids = not illustrative
    try:
        study.full_clean()
    except ValidationError as error:
        raise Refused(f"Cannot create the study {slug!r}. {error.messages[0]}") from None
    study.save()
    Guideline.objects.create(
        study=study, version=1, content=default_guideline().model_dump(mode="json")
    )
    if researcher:
        Membership.objects.create(study=study, user=researcher, role=Role.RESEARCHER)
    return study


def lock_study(study: Study) -> None:
    """Make other changes to the study's team or settings wait, and read it afresh."""
    # A key lock would also stall every insert that refers to the study.
    study.refresh_from_db(from_queryset=Study.objects.select_for_update(no_key=True))


@transaction.atomic
def revise_guideline(*, access: Access, text: GuidelineText, based_on: int) -> Guideline:
    """Add a version. Earlier ones stay as they are, because labels refer to them."""
    access.require(Role.RESEARCHER)
    study = access.study
    lock_study(study)
    latest = study.guidelines.latest()
    if latest.text == text:
        return latest
    if latest.version != based_on:
        raise Conflict(
            f"{latest.author} saved version {latest.version} while you were editing. "
            "Read it in another tab; saving again puts your text in its place."
        )
    read_tags(text.tags)
    readers = study.memberships.filter(role=Role.ANNOTATOR).exclude(user=access.user)
    readers.filter(guideline_read=None).update(guideline_read=latest.version)
    return Guideline.objects.create(
        study=study,
        version=latest.version + 1,
        content=text.model_dump(mode="json"),
        author=access.user,
    )


@transaction.atomic
def note_guideline_read(*, access: Access, version: int) -> None:
    lock_study(access.study)
    behind = access.study.memberships.filter(user=access.user, guideline_read__lt=version)
    behind.update(guideline_read=version if version < guideline_version(access.study) else None)


def grant_roles(*, study: Study, user: User, roles: Collection[Role]) -> None:
    Membership.objects.bulk_create(
        (Membership(study=study, user=user, role=role) for role in roles), ignore_conflicts=True
    )
    study.memberships.filter(user=user, role__in=roles).update(unconfirmed=False)


@transaction.atomic
def change_roles(*, access: Access, user: User, roles: Collection[Role], **terms: object) -> None:
    """Give a member exactly these roles, and an annotator these terms. Labels always stay."""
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
    held.filter(role=Role.ANNOTATOR).update(**terms)
    if Role.ANNOTATOR not in roles:
        for seat in held_seats(former := Access(user, study)):
            release_seat(access=former, case=seat.case)


def note_time(*, access: Access, **spent: object) -> None:
    access.study.time_spent.create(actor=access.user, **spent)


def existing_study(slug: str) -> Study | None:
    """Once any change to it is complete, since that may be its deletion."""
    for changing in Study.objects.filter(changing=True, slug=slug):
        complete_change(changing)
    return Study.objects.filter(slug=slug).first()


def find_study(slug: str) -> Study:
    if study := existing_study(slug):
        return study
    known = ", ".join(Study.objects.values_list("slug", flat=True)) or "none"
    raise Refused(f"There is no study {slug!r}. Studies: {known}.")
