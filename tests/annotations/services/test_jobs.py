from datetime import timedelta

import pytest
from django.utils import timezone

from annotations.core.errors import Refused
from annotations.models import Job
from annotations.services import jobs

pytestmark = pytest.mark.django_db


@pytest.fixture
def start(settings, monkeypatch):
    def with_handler(handler):
        monkeypatch.setattr(f"{__name__}.handle", handler, raising=False)
        settings.JOB_HANDLERS = {"test": f"{__name__}.handle"}
        return jobs.start_job(handler="test", subject_id=7)

    return with_handler


def run(job):
    jobs.run_job(job.pk)
    job.refresh_from_db()


def expire(job):
    past = timezone.now() - timedelta(minutes=1)
    Job.objects.filter(pk=job.pk).update(due_at=past, woken_at=past)


def test_a_job_delivered_twice_runs_once(start):
    subjects = []
    job = start(lambda lease, subject: subjects.append(subject))
    run(job)
    run(job)
    assert (subjects, job.state) == ([7], "done")


def test_a_job_that_asks_to_wait_is_not_run_early(start, woken):
    calls = []
    job = start(lambda lease, subject: calls.append(1) or timedelta(hours=1))
    run(job)
    run(job)
    jobs.sweep_jobs()
    assert (len(calls), job.state, woken) == (1, "pending", [])


def test_a_worker_that_lost_its_lease_cannot_write(start):
    written = []

    def handler(lease, subject):
        lease.job().update(lease=None)
        with lease.holding():
            written.append(1)

    job = start(handler)
    run(job)
    assert (written, job.state) == ([], "running")


def test_the_sweeper_wakes_a_job_whose_worker_died(start, woken):
    job = start(lambda lease, subject: None)
    Job.objects.update(state="running")
    expire(job)
    jobs.sweep_jobs()
    jobs.sweep_jobs()
    run(job)
    assert (woken, job.state) == ([job.pk], "done")


def test_a_job_that_keeps_killing_its_worker_is_given_up(start):
    job = start(lambda lease, subject: None)
    Job.objects.update(state="running", attempts=jobs.MAX_ATTEMPTS)
    run(job)
    assert job.state == "failed"
    assert "without making progress" in job.error


def test_a_refusal_fails_the_job_with_its_message(start):
    def handler(lease, subject):
        raise Refused("line 3 is wrong")

    job = start(handler)
    run(job)
    assert (job.state, job.error) == ("failed", "line 3 is wrong")
