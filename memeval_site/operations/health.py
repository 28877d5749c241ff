"""How the installation is doing: for a container's health check, and for the status page."""

import shutil
import socket
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db import Error, connection
from django.db.models import Max
from django.http import HttpRequest, JsonResponse
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.views.decorators.cache import never_cache
from kombu import Connection
from kombu.exceptions import KombuError

from annotations.models import Job, Worker

FULL_BYTES = 1_000_000
LOW_BYTES = 1_000_000_000
LONG_WAIT = timedelta(minutes=5)
SIZE_QUERIES = {
    "postgresql": "SELECT pg_database_size(current_database())",
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()",
}


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Healthy means that labels can be stored, which needs the database and nothing else."""
    try:
        Worker.objects.exists()
    except Error:
        return JsonResponse({"status": "database unavailable"}, status=503)
    if connection.vendor == "sqlite" and _free_bytes() < FULL_BYTES:
        return JsonResponse({"status": "disk full"}, status=503)
    return JsonResponse({"status": "ok"})


def require_worker() -> None:
    """The health check of a worker's container."""
    if not Worker.living().filter(name__startswith=f"{socket.gethostname()}:").exists():
        sys.exit("No worker on this host has a recent heartbeat.")


@dataclass(frozen=True)
class HealthCheck:
    part: str
    well: bool
    state: str
    advice: str = ""
    """What to do if it is not well."""


def health_checks() -> Iterator[HealthCheck]:
    with connection.cursor() as cursor:
        [used] = cursor.execute(SIZE_QUERIES[connection.vendor]).fetchone()
    version = ".".join(map(str, connection.get_database_version()))
    state = f"{connection.display_name} {version}, {filesizeformat(used)}"
    yield HealthCheck("Database", True, state)

    free = _free_bytes()
    state = f"{filesizeformat(free)} free in MEMEVAL_HOME"
    yield HealthCheck("Disk", free >= LOW_BYTES, state, "Make room before the next import.")

    yield _broker()

    alive = Worker.living().count()
    last = Worker.objects.aggregate(last=Max("seen_at"))["last"]
    state = f"{alive} alive, last heartbeat {naturaltime(last)}" if last else "None is running"
    advice = "Runs and uploads wait until a worker is started."
    yield HealthCheck("Workers", alive > 0, state, advice)

    now = timezone.now()
    waiting = Job.unfinished(due_at__lte=now)
    running = Job.objects.filter(state=Job.State.RUNNING, due_at__gt=now)
    state = f"{running.count()} running, {waiting.count()} waiting"
    if oldest := waiting.order_by("due_at").first():
        state += f", the oldest due {naturaltime(oldest.due_at)}"
    well = oldest is None or now - oldest.due_at < LONG_WAIT
    yield HealthCheck("Jobs", well, state, "If the workers are alive and busy, add more of them.")


def _broker() -> HealthCheck:
    if not settings.REDIS_URL:
        return HealthCheck("Broker", True, "Inside the server's process")
    try:
        with Connection(settings.REDIS_URL, transport_options={"socket_timeout": 2}) as broker:
            broker.ensure_connection(max_retries=0)
    except KombuError:
        advice = "Labelling goes on. Runs and uploads wait, and resume when Redis is back."
        return HealthCheck("Broker", False, "Redis does not answer", advice)
    return HealthCheck("Broker", True, "Redis answers")


def _free_bytes() -> int:
    return shutil.disk_usage(settings.MEMEVAL_HOME).free
