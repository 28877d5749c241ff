"""Only `queue_position` changes. The shuffle rank, which defines the random sample, never does."""

from django.db import connection, transaction
from django.db.models import F

from annotations.models import Case, Role, TraceSet
from annotations.selectors.visibility import Access
from annotations.services.studies import lock_study
from diagnostics.models import Run
from diagnostics.selectors.labelling_plan import moved_cases, still_waiting
from diagnostics.selectors.report.rows import findings_of
from diagnostics.selectors.report.scope import ReportScope


def queue_for_review(
    *, access: Access, run: Run, trace_set: TraceSet | None = None, limit: int | None = None
) -> int:
    """Put the run's doubtful cases behind those already at the front, and say how many."""
    access.require(Role.RESEARCHER)
    doubtful = findings_of(ReportScope(run.study, trace_set, run)).doubtful
    with transaction.atomic(), connection.cursor() as cursor:
        lock_study(access.study)
        ids = [case.id for case in still_waiting(access.study, doubtful)[:limit]]
        moved_cases(access.study).update(queue_position=F("queue_position") - len(ids))
        places = [(place, pk) for place, pk in enumerate(ids, -len(ids))]
        # `bulk_update` would hold the write lock for seconds while it builds its statements.
        table = Case._meta.db_table
        cursor.executemany(f"UPDATE {table} SET queue_position = %s WHERE id = %s", places)
    return len(ids)


@transaction.atomic
def restore_shuffle(*, access: Access) -> int:
    access.require(Role.RESEARCHER)
    lock_study(access.study)
    return moved_cases(access.study).update(queue_position=F("shuffle_rank"))
