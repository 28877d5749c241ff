"""Changes that are too large for one transaction, which would keep annotators from saving.

Such a change is checked first and stored as steps, which nobody sees. One short transaction then
commits it, and the steps are applied one by one. If the process dies before that transaction, the
steps are discarded. If it dies later, a worker or the next command applies the rest. Exports,
releases and findings wait for the last step, so they see all of a change or none of it.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from time import sleep
from typing import ClassVar
from zlib import crc32

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import Model, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string
from filelock import FileLock
from pydantic import BaseModel

from annotations.core.batches import batches
from annotations.models import Case, Job, PendingStep, Study
from annotations.services.cases import lock_cases
from annotations.services.jobs import Lease

JOB_HANDLER = "steps"
ROWS_A_STEP = 40
TAKEN_OVER_AFTER = timedelta(seconds=2)
PAUSES = (0.004, *[0.02] * 6)
"""In seconds: for a waiting writer to take SQLite's lock, and then for its next transaction."""


class ChangeStep(BaseModel):
    """A twentieth of a second's work or so. Its class is listed in the STEP_KINDS setting."""

    @abstractmethod
    def apply(self, study: Study) -> Counter[str] | None:
        """Do the work, and count whatever the change reports. It is too late to refuse."""

    def discard(self) -> None:
        """Give back whatever was reserved for the step."""


class CaseStep(ChangeStep):
    cases_a_step: ClassVar[int] = ROWS_A_STEP
    cases: list[int] = []

    def lock(self) -> list[Case]:
        return list(lock_cases(self.cases))


@contextmanager
def large_change_lock(slug: str) -> Iterator[None]:
    """One large change at a time in a study.

    The lock dies with its process, so whoever holds it knows that any step or hidden row that
    they find is left over from a change that was interrupted.
    """
    key = crc32(slug.encode(errors="replace"))
    if connection.vendor == "sqlite":
        with FileLock(settings.MEMEVAL_HOME / "locks" / f"import-{key}"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [key])
    try:
        yield
    finally:
        with suppress(Error), connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [key])


@contextmanager
def large_change(study: Study) -> Iterator[None]:
    """Stage and commit steps inside it. Those that are not committed are discarded."""
    with large_change_lock(study.slug):
        finish_steps(study)
        try:
            yield
        finally:
            # Where the database itself has failed, the next change clears up.
            with suppress(Error):
                finish_steps(study)


def keys_in_batches(rows: QuerySet[Model], size: int = ROWS_A_STEP) -> Iterator[list[int]]:
    return batches(list(rows.order_by("pk").values_list("pk", flat=True)), size)


def step_class(kind: str) -> type[ChangeStep]:
    found: type[ChangeStep] = import_string(settings.STEP_KINDS[kind])
    return found


def kind_of(step: ChangeStep) -> str:
    kinds = {path: kind for kind, path in settings.STEP_KINDS.items()}
    return kinds[f"{type(step).__module__}.{type(step).__name__}"]


def stage_step(study: Study, step: ChangeStep) -> None:
    payload = step.model_dump_json(exclude_defaults=True)
    PendingStep.objects.create(study=study, kind=kind_of(step), payload=payload)


def stage_cases(study: Study, kind: type[CaseStep], cases: QuerySet[Case], **more: int) -> None:
    for keys in keys_in_batches(cases, kind.cases_a_step):
        stage_step(study, kind.model_validate({"cases": keys, **more}))


@contextmanager
def commit_steps(study: Study) -> Iterator[Counter[str]]:
    """The transaction that commits the staged steps. They are applied when it has ended.

    The counter then holds the sum of what they counted.
    """
    counts: Counter[str] = Counter()
    with transaction.atomic():
        yield counts
        if study.pending_steps.exists():
            Study.objects.filter(pk=study.pk).update(changing=True)
            due_at = timezone.now() + TAKEN_OVER_AFTER
            Job.objects.create(handler=JOB_HANDLER, subject_id=study.pk, due_at=due_at)
    counts.update(finish_steps(study))


def finish_steps(study: Study) -> Counter[str]:
    """Apply the study's steps if they were committed, and otherwise discard them."""
    counts: Counter[str] = Counter()
    changing = Study.objects.filter(pk=study.pk, changing=True)
    # The caller may have read the study before the change was committed, with its old settings.
    committed = changing.first()
    while row := study.pending_steps.order_by("pk" if committed else "-pk").first():
        step = step_class(row.kind).model_validate_json(row.payload)
        with transaction.atomic():
            if committed:
                counts.update(step.apply(committed))
            else:
                step.discard()
            row.delete()
        give_way()
    if committed:
        with transaction.atomic():
            changing.update(changing=False)
            jobs = Job.objects.filter(handler=JOB_HANDLER, subject_id=study.pk)
            jobs.exclude(state=Job.State.RUNNING).update(state=Job.State.DONE)
    study.changing = False
    return counts


def give_way() -> None:
    """Pause between two of many transactions, and for longer while other people are writing."""
    for pause in PAUSES:
        before = others_commits()
        sleep(pause)
        with transaction.atomic():
            if others_commits() == before:
                return


def others_commits() -> object:
    """It changes whenever somebody else has written to SQLite."""
    with connection.cursor() as cursor:
        return connection.vendor == "sqlite" and cursor.execute("PRAGMA data_version").fetchone()


def complete_change(study: Study) -> None:
    """Wait for a committed change to be applied, and take over if its process has died."""
    if study.changing:
        with large_change(study), suppress(Study.DoesNotExist):
            study.refresh_from_db()


def work_on_steps(lease: Lease, study_id: int) -> None:
    for study in Study.objects.filter(pk=study_id):
        complete_change(study)
