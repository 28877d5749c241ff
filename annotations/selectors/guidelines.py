from annotations.models import Study


def guideline_version(study: Study) -> int:
    return max(study.guidelines.values_list("version", flat=True))
