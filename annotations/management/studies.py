from annotations.core.errors import Refused
from annotations.models import Study
from annotations.services.steps import complete_change


def find_study(slug: str) -> Study:
    for changing in Study.objects.filter(changing=True, slug=slug):
        complete_change(changing)
    if study := Study.objects.filter(slug=slug).first():
        return study
    known = ", ".join(Study.objects.values_list("slug", flat=True)) or "none"
    raise Refused(f"There is no study {slug!r}. Studies: {known}.")
