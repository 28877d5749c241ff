from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction

from annotations.core.errors import Refused
from annotations.core.labelling.guideline import default_guideline
from annotations.models import Guideline, Membership, Role, Study


@transaction.atomic
def create_study(
    *, slug: str, name: str = "", researcher: User | None = None, illustrative: bool = False
) -> Study:
    study = Study(slug=slug, name=name or slug, illustrative=illustrative)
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


@transaction.atomic
def get_or_create_study(*, slug: str) -> Study:
    return Study.objects.filter(slug=slug).first() or create_study(slug=slug)


def lock_study(study: Study) -> None:
    """Make other changes to the study's team or settings wait, and read it afresh."""
    # A key lock would also stall every insert that refers to the study.
    study.refresh_from_db(from_queryset=Study.objects.select_for_update(no_key=True))
