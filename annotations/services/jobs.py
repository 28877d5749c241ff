"""Background work that survives a lost message, a dead worker and a restart.

A handler is a function `(lease, subject_id) -> timedelta | None`, listed in the JOB_HANDLERS
setting. It returns None when it is done, or how long to wait before it is called again. It may
be called again at any point, so it keeps its progress in the database.
"""

import logging
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from annotations.core.errors import Refused
from annotations.models import Job, Worker

logger = logging.getLogger(__name__)

TASK_NAME = "memeval.run_job"
MAX_ATTEMPTS = 5
WAKE_AGAIN_AFTER = timedelta(seconds=5)

shutting_down = threading.Event()


class LeaseLost(Exception):
    """Another worker has the job now."""


class Lease:
    """A worker's hold on a job, renewed in the background while the handler runs."""

    def __init__(self, job_id: int) -> None:
        self.job_id = job_id
        self.token = uuid.uuid4()
        self._lost = False

    @property
    def should_stop(self) -> bool:
        """Handlers check this between steps, and return `timedelta(0)` to be resumed."""
        return self._lost or shutting_down.is_set()

    @contextmanager
    def holding(self) -> Iterator[None]:
        """A transaction that commits only if the job is still this worker's."""
        with transaction.atomic():
            if not self.job().update(due_at=_lease_end(), attempts=1):
                raise LeaseLost
            yield

    def job(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job_id, lease=self.token, state=Job.State.RUNNING)

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        finished = threading.Event()
        thread = threading.Thread(target=self._renew_until, args=[finished], daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()

    def _renew_until(self, finished: threading.Event) -> None:
        while not finished.wait(settings.JOB_LEASE_SECONDS / 3):
            try:
                self._lost = not self.job().update(due_at=_lease_end())
            except (DatabaseError, InterfaceError) as error:
                logger.warning("Could not renew the lease of job %s: %s", self.job_id, error)
            finally:
                connection.close()


def start_job(*, handler: str, subject_id: int) -> Job:
    job = Job.objects.create(handler=handler, subject_id=subject_id)
    transaction.on_commit(partial(_wake, job.pk))
    return job


def run_job(job_id: int) -> None:
    """Work on the job if it is due. Any number of workers may be told to; one will."""
    lease = Lease(job_id)
    due = Job.unfinished(pk=job_id, due_at__lte=timezone.now())
    if shutting_down.is_set() or not due.update(
        state=Job.State.RUNNING, lease=lease.token, due_at=_lease_end(), attempts=F("attempts") + 1
    ):
        return
    job = Job.objects.get(pk=job_id)
    logger.info("Job %s starts.", job)
    try:
        if job.attempts > MAX_ATTEMPTS:
            raise Refused(
                f"It was interrupted {MAX_ATTEMPTS} times without making progress. The worker's "
                "log has the cause, such as a full disk or too little memory."
            )
        with lease.kept_alive():
            wait = import_string(settings.JOB_HANDLERS[job.handler])(lease, job.subject_id)
    except LeaseLost:
        logger.warning("Job %s went to another worker.", job)
    except (OperationalError, InterfaceError) as error:
        logger.warning("Job %s lost the database, and resumes after its lease: %s", job, error)
    except Refused as error:
        logger.warning("Job %s failed: %s", job, error)
        lease.job().update(state=Job.State.FAILED, error=str(error))
    except Exception as error:
        logger.exception("Job %s failed.", job)
        cause = getattr(error, "strerror", None) or f"An unexpected {type(error).__name__}"
        message = f"{cause}; the worker's log has the details."
        lease.job().update(state=Job.State.FAILED, error=message)
    else:
        if wait is None:
            lease.job().update(state=Job.State.DONE)
        else:
            lease.job().update(state=Job.State.PENDING, due_at=timezone.now() + wait, attempts=0)
        if wait == timedelta(0):
            _wake(job_id)
        logger.info("Job %s %s.", job, "is done" if wait is None else "is handed back")


def sweep_jobs() -> None:
    """Wake a worker for every job that is due, whether or not a message for it survives."""
    now = timezone.now()
    forgotten = Q(woken_at__lt=F("due_at")) | Q(woken_at__lt=now - WAKE_AGAIN_AFTER)
    for job in Job.unfinished(due_at__lte=now).filter(forgotten):
        Job.objects.filter(pk=job.pk).update(woken_at=now)
        _wake(job.pk)


def record_heartbeat(*, worker: str) -> None:
    now = timezone.now()
    if not Worker.objects.filter(name=worker).update(seen_at=now):
        Worker.objects.filter(seen_at__lt=now - timedelta(days=1)).delete()
        Worker.objects.get_or_create(name=worker, defaults={"seen_at": now})


def forget_worker(*, worker: str) -> None:
    Worker.objects.filter(name=worker).delete()


def _wake(job_id: int) -> None:
    try:
        import_string(settings.JOB_CELERY_APP).send_task(TASK_NAME, args=[job_id], retry=False)
    except Exception as error:
        # The job is stored and the sweep will find it, so no error here may fail the caller.
        logger.warning("The broker is unreachable, so job %s waits for it: %s", job_id, error)


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)
