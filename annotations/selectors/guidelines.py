from django.db.models import QuerySet

from annotations.models import Guideline, Study
from annotations.selectors.prepared import Prepared


def guideline_version(study: Study) -> int:
    return max(_versions(study=study.pk))


@Prepared
def _versions(*, study: int) -> QuerySet[Guideline, int]:
    return Guideline.objects.filter(study=study).values_list("version", flat=True)
