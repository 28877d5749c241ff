"""Celery's tasks, the heartbeat beside each worker, and the worker of an embedded process."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from celery import shared_task, signals
from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.utils.module_loading import import_string

from annotations.services import housekeeping, jobs

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1
SWEEPS_PER_HEARTBEAT = 5

run_job = shared_task(name=jobs.TASK_NAME)(jobs.run_job)
clean_up = shared_task(name="memeval.clean_up")(housekeeping.clean_up)


def _beat() -> None:
    """Tell the database that this worker lives, and sweep up jobs whose message was lost."""
    name = f"{socket.gethostname()}:{os.getpid()}"
    for sweeps in count():
        with _surviving_an_outage():
            if sweeps % SWEEPS_PER_HEARTBEAT == 0:
                jobs.record_heartbeat(worker=name)
            jobs.sweep_jobs()
        if _stopped.wait(SWEEP_SECONDS):
            break
    with _surviving_an_outage():
        jobs.forget_worker(worker=name)
    connection.close()


_stopped = threading.Event()
_heartbeat = threading.Thread(target=_beat, name="heartbeat", daemon=True)


@signals.worker_ready.connect
def start_heartbeat(**kwargs: Any) -> None:
    _heartbeat.start()


@signals.worker_shutting_down.connect
def hand_back_jobs(**kwargs: Any) -> None:
    jobs.shutting_down.set()


@signals.worker_shutdown.connect
def stop_heartbeat(**kwargs: Any) -> None:
    _stopped.set()
    if _heartbeat.is_alive():
        _heartbeat.join()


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
            housekeeping.clean_up()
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
        hand_back_jobs()
        stop_heartbeat()
