import socket
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from annotations.models import Job, Worker
from annotations.services.jobs import record_heartbeat
from memeval_site.operations import health

pytestmark = pytest.mark.django_db


def reading(part):
    return next(each for each in health.health_checks() if each.part == part)


def test_researchers_find_the_status_page_and_annotators_do_not(rhea, ann, client_of):
    assert 'href="/admin/status/"' in client_of(rhea).get("/admin/").text
    assert connection.display_name in client_of(rhea).get("/admin/status/").text
    assert client_of(ann).get("/admin/status/", follow=True).status_code == 403


def test_a_silent_worker_and_an_old_backlog_need_attention():
    record_heartbeat(worker=f"{socket.gethostname()}:1")
    Job.objects.create(handler="run", subject_id=1)
    health.require_worker()
    assert (reading("Workers").well, reading("Jobs").well) == (True, True)

    long_ago = timezone.now() - timedelta(minutes=10)
    Worker.objects.update(seen_at=long_ago)
    Job.objects.update(due_at=long_ago)
    assert (reading("Workers").well, reading("Jobs").well) == (False, False)
    assert reading("Jobs").state.startswith("0 running, 1 waiting")
    with pytest.raises(SystemExit, match="No worker"):
        health.require_worker()


def test_a_stopped_broker_needs_attention_but_leaves_the_server_healthy(
    settings, redis_server, client
):
    settings.REDIS_URL = redis_server.url
    assert reading("Broker").well
    redis_server.stop()
    assert not reading("Broker").well
    assert client.get("/healthz").json() == {"status": "ok"}
