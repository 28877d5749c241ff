"""Only `queue_position` changes. The shuffle rank, which defines the random sample, never does."""

from django.db import connection, transaction
from django.db.models import F

from annotations.models import Case, Role, TraceSet
from annotations.selectors.visibility import Access
from annotations.services.studies import lock_study
from diagnostics.models import Run
from diagnostics.selectors.labelling_plan import doubtful_verdicts, moved_cases


@transaction.atomic
def queue_for_review(
    *, access: Access, run: Run, trace_set: TraceSet | None = None, limit: int | None = None
) -> int:
    """Put the run's doubtful cases behind those already at the front, and say how many."""
    access.require(Role.RESEARCHER)
    lock_study(access.study)
    doubtful = doubtful_verdicts(run, trace_set).filter(run__study=access.study)
    ids = list(doubtful.values_list("case", flat=True)[:limit])
    moved_cases(access.study).update(queue_position=F("queue_position") - len(ids))
    places = [(place, pk) for place, pk in enumerate(ids, -len(ids))]
    # `bulk_update` would hold the write lock for seconds while it builds its statements.
    with connection.cursor() as cursor:
        table = Case._meta.db_table
        cursor.executemany(f"UPDATE {table} SET queue_position = %s WHERE id = %s", places)
    return len(ids)


@transaction.atomic
def restore_shuffle(*, access: Access) -> int:
    access.require(Role.RESEARCHER)
    lock_study(access.study)
    return moved_cases(access.study).update(queue_position=F("shuffle_rank"))
