from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, sleep

from django.db import connection

from annotations.core.errors import Conflict
from annotations.models import Study

LONGEST_WAIT_SECONDS = 30

# Not `atomic`: on SQLite it would lock annotators out, and on PostgreSQL see their commits.
BEGIN = {
    "sqlite": "BEGIN DEFERRED",
    "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
}


@contextmanager
def snapshot() -> Iterator[None]:
    """Make every read inside see the same moment, without holding up any writer."""
    if connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute(BEGIN[connection.vendor])
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def wait_for_change(study: Study) -> None:
    """Return once no large change, such as an import of labels, is half applied."""
    deadline = monotonic() + LONGEST_WAIT_SECONDS
    while study.changing:
        if monotonic() > deadline:
            raise Conflict(f"A large change to {study} is still being applied. Try again shortly.")
        sleep(0.1)
        study.changing = Study.objects.filter(pk=study.pk, changing=True).exists()


@contextmanager
def study_snapshot(study: Study) -> Iterator[None]:
    """A `snapshot` that holds all of each large change to the study, or none of it."""
    while True:
        with snapshot():
            try:
                study.refresh_from_db()
            except Study.DoesNotExist:
                raise Conflict(f"The study {study.slug!r} has just been deleted.") from None
            if not study.changing:
                yield
                return
        wait_for_change(study)
