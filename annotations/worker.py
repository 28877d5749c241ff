"""What runs beside a Celery worker, and the worker that runs inside an embedded process."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from celery import current_app, signals
from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection

from annotations.services import jobs

logger = logging.getLogger(__name__)

HOUSEKEEPING_TASK = "memeval.keep_house"
SWEEP_SECONDS = 1
SWEEPS_PER_HEARTBEAT = 5


class Pulse:
    """Tells the database that this worker lives, and sweeps up jobs whose message was lost.

    An embedded worker has no beat process, so there it also calls for housekeeping.
    """

    def __init__(self) -> None:
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="pulse", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()

    def _beat(self) -> None:
        name = f"{socket.gethostname()}:{os.getpid()}"
        sweeps, sweeps_per_housekeeping = 0, settings.HOUSEKEEPING_SECONDS // SWEEP_SECONDS
        while not self._stopped.is_set():
            with _surviving_an_outage():
                if not settings.REDIS_URL and sweeps % sweeps_per_housekeeping == 0:
                    current_app.send_task(HOUSEKEEPING_TASK)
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
    except (DatabaseError, InterfaceError) as error:
        logger.warning("The worker cannot use the database: %s", error)
        connection.close()


@contextmanager
def local_worker() -> Iterator[None]:
    """Run a Celery worker in this process, unless Redis carries jobs to separate ones.

    Celery's own start-up is not repeatable, so a process does this once.
    """
    if settings.REDIS_URL:
        yield
        return
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    worker = current_app.WorkController(
        without_heartbeat=True,
        without_gossip=True,
        without_mingle=True,
        ready_callback=signals.worker_ready.send,
    )
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    try:
        yield
    finally:
        jobs.shutting_down.set()
        signals.worker_shutdown.send(sender=worker)
