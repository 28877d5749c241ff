from annotations.models import Study


class Findings(Study):
    """A study, under the name by which the admin lists its findings."""

    class Meta:
        proxy = True
        verbose_name = verbose_name_plural = "findings"
