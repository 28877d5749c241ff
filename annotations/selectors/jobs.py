from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from annotations.models import Job, Worker

SILENCE = timedelta(seconds=20)


def unfinished_jobs() -> QuerySet[Job]:
    return Job.objects.filter(state__in=[Job.State.PENDING, Job.State.RUNNING])


def living_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gte=timezone.now() - SILENCE)


def worker_is_alive() -> bool:
    return living_workers().exists()
