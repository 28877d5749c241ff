"""What runs beside a Celery worker, and the worker that runs inside an embedded process."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from celery import signals
from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.utils.module_loading import import_string

from annotations.services import jobs
from annotations.services.housekeeping import clean_up

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1
SWEEPS_PER_HEARTBEAT = 5


class Heartbeat:
    """Tells the database that this worker lives, and sweeps up jobs whose message was lost."""

    def __init__(self) -> None:
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()

    def _beat(self) -> None:
        name = f"{socket.gethostname()}:{os.getpid()}"
        sweeps = 0
        while not self._stopped.is_set():
            with _surviving_an_outage():
                if sweeps % SWEEPS_PER_HEARTBEAT == 0:
                    jobs.record_heartbeat(worker=name)
                jobs.sweep_jobs()
            sweeps += 1
            self._stopped.wait(SWEEP_SECONDS)
        with _surviving_an_outage():
            jobs.forget_worker(worker=name)
        connection.close()


@contextmanager
def _surviving_an_outage() -> Iterator[None]:
    try:
        yield
    except (DatabaseError, InterfaceError, OSError) as error:
        logger.warning("The worker cannot use the database or the disk: %s", error)
        connection.close()


def _stand_in_for_beat() -> None:
    while not jobs.shutting_down.is_set():
        with _surviving_an_outage():
            clean_up()
        connection.close()
        jobs.shutting_down.wait(settings.HOUSEKEEPING_SECONDS)


@contextmanager
def local_worker() -> Iterator[None]:
    """Run a Celery worker in this process, unless Redis carries jobs to separate ones.

    Celery's own start-up is not repeatable, so a process does this once.
    """
    if settings.REDIS_URL:
        yield
        return
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    worker = import_string(settings.JOB_CELERY_APP).WorkController(
        without_heartbeat=True,
        without_gossip=True,
        without_mingle=True,
        ready_callback=signals.worker_ready.send,
    )
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    threading.Thread(target=_stand_in_for_beat, name="housekeeping", daemon=True).start()
    try:
        yield
    finally:
        jobs.shutting_down.set()
        signals.worker_shutdown.send(sender=worker)
