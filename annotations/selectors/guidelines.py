from django.db.models import Max

from annotations.models import Study


def guideline_version(study: Study) -> int:
    version: int = study.guidelines.aggregate(latest=Max("version"))["latest"]
    return version
