from django.db import transaction

from annotations.core.errors import Conflict
from annotations.core.labelling.guideline import GuidelineText
from annotations.models import Guideline, Role
from annotations.selectors.visibility import Access
from annotations.services.studies import lock_study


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
    return Guideline.objects.create(
        study=study,
        version=latest.version + 1,
        content=text.model_dump(mode="json"),
        author=access.user,
    )
