"""Clearing away what nobody will come back for."""

import shutil
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from annotations.models import Job, PendingStep, Source, Submission, TraceSet, Upload
from annotations.services.deletion.holding import purge_expired
from annotations.services.imports.staging import staging
from annotations.services.imports.uploads import AT_REST, KEPT_FOR

DONE_JOBS_KEPT_FOR = timedelta(days=7)


def clean_up() -> None:
    SessionStore.clear_expired()
    long_ago = timezone.now() - DONE_JOBS_KEPT_FOR
    Submission.objects.filter(created_at__lt=long_ago).delete()
    # Failed jobs stay, because a run or an upload shows its job's error.
    Job.objects.filter(state=Job.State.DONE, due_at__lt=long_ago).delete()
    _remove_stale_uploads()
    _remove_dead_imports()
    purge_expired()


def _remove_stale_uploads() -> None:
    long_ago = timezone.now() - KEPT_FOR
    Upload.objects.filter(AT_REST, created_at__lt=long_ago).delete()
    wanted = {upload.folder for upload in Upload.objects.only("token")}
    for folder in set(Path(settings.MEMEVAL_HOME, "uploads").glob("*")) - wanted:
        # A young folder may belong to a request that has yet to save its row.
        with suppress(FileNotFoundError):
            if folder.stat().st_mtime < long_ago.timestamp():
                shutil.rmtree(folder, ignore_errors=True)


def _remove_dead_imports() -> None:
    hidden = (
        Source.objects.filter(published=False),
        TraceSet.with_hidden.filter(published=False),
        PendingStep.objects.all(),
    )
    for slug in {slug for rows in hidden for slug in rows.values_list("study__slug", flat=True)}:
        # Taking the study's turn waits for a living import, and clears up after a dead one.
        with staging(slug):
            pass
