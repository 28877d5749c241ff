import os
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from annotations.models import Case, Job, Source, TraceSet, Upload
from annotations.services.housekeeping import clean_up
from memeval_site.celery import app
from tests.builders import add_cases, create_cases, record

pytestmark = pytest.mark.django_db

LONG_AGO = timezone.now() - timedelta(days=30)


def test_beat_has_expired_sessions_and_old_done_jobs_removed():
    Session.objects.create(session_key="old", expire_date=LONG_AGO)
    Session.objects.create(session_key="live", expire_date=timezone.now() + timedelta(days=1))
    for state in Job.State.values:
        Job.objects.create(handler="old", subject_id=1, state=state, due_at=LONG_AGO)
    Job.objects.create(handler="new", subject_id=1, state="done")
    app.autodiscover_tasks(["annotations"], force=True)
    for entry in app.conf.beat_schedule.values():
        app.tasks[entry["task"]]()
    assert Session.objects.get().pk == "live"
    assert Job.objects.count() == 4
    assert Job.objects.get(state="done").handler == "new"


def test_it_removes_abandoned_uploads_but_none_that_is_young_or_at_work(rhea, settings, tmp_path):
    def upload(state, created_at, *, saved=True):
        made = Upload(study=rhea.study, uploaded_by=rhea.user, names=["a"], state=state)
        made.created_at = created_at
        made.folder.mkdir(parents=True)
        os.utime(made.folder, (created_at.timestamp(),) * 2)
        if saved:
            made.save()
        return made.folder

    settings.MEMEVAL_HOME = tmp_path
    upload("ready", LONG_AGO)
    upload("checking", LONG_AGO, saved=False)
    kept = {upload("ready", timezone.now()), upload("importing", LONG_AGO)}
    arriving = upload("checking", timezone.now(), saved=False)
    clean_up()
    assert {each.folder for each in Upload.objects.all()} == kept
    assert set((tmp_path / "uploads").iterdir()) == {*kept, arriving}


def test_it_removes_the_hidden_rows_of_a_dead_import(study):
    published = add_cases(study, 2)
    source = Source.objects.create(study=study, kind="traces", name="dead.jsonl")
    trace_set = TraceSet.objects.create(study=study, name="dead", published=False)
    create_cases(trace_set=trace_set, source=source, records=[record("hidden")])
    clean_up()
    assert list(Case.with_hidden.order_by("pk")) == published
    assert (Source.objects.count(), TraceSet.with_hidden.count()) == (1, 1)
