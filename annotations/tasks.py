from typing import Any

from celery import shared_task, signals

from annotations.services import housekeeping, jobs
from annotations.worker import Heartbeat

heartbeat = Heartbeat()


@shared_task(name=jobs.TASK_NAME)
def run_job(job_id: int) -> None:
    jobs.run_job(job_id)


@shared_task(name="memeval.clean_up")
def clean_up() -> None:
    housekeeping.clean_up()


@signals.worker_ready.connect
def start_heartbeat(**kwargs: Any) -> None:
    heartbeat.start()


@signals.worker_shutting_down.connect
def hand_back_jobs(**kwargs: Any) -> None:
    jobs.shutting_down.set()


@signals.worker_shutdown.connect
def stop_heartbeat(**kwargs: Any) -> None:
    heartbeat.stop()
