from annotations.core.errors import Refused
from annotations.models import Study
from annotations.services.steps import complete_change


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
