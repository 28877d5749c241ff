"""Putting cases into the order that the study's settings ask for."""

from collections import Counter

from django.db import connection

from annotations.core.batches import batches
from annotations.models import Case, Study
from annotations.services.cases import shuffle_rank
from annotations.services.steps import ChangeStep, stage_step

BATCH = 2000


class RankCases(ChangeStep):
    """A case that was moved to the front stays there."""

    kind = "rerank"
    cases: list[int]

    def apply(self, study: Study) -> Counter[str]:
        cases = Case.objects.filter(pk__in=self.cases).order_by("pk").select_for_update()
        rows = []
        for case in cases.only("public_id", "question", "queue_position"):
            rank = shuffle_rank(study, case.public_id, case.question)
            rows.append((rank, case.queue_position if case.queue_position < 0 else rank, case.pk))
        # `bulk_update` would hold the write lock for seconds while it builds its statements.
        with connection.cursor() as cursor:
            table = Case._meta.db_table
            cursor.executemany(
                f"UPDATE {table} SET shuffle_rank = %s, queue_position = %s WHERE id = %s", rows
            )
        return Counter()


def stage_ranking(study: Study) -> None:
    for batch in batches(list(study.cases.order_by("pk").values_list("pk", flat=True)), BATCH):
        stage_step(study, RankCases(cases=batch))
