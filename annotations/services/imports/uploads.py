"""Uploads. The request only stores the files; jobs preview and import them."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from pathlib import PurePath
from typing import Any

from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Q

from annotations.core.errors import BadFile, Conflict, Refused
from annotations.core.importing.files import storable
from annotations.models import Job, Role, Upload
from annotations.selectors.visibility import Access
from annotations.services.imports.files import Choices, import_inputs, open_files
from annotations.services.jobs import Lease, start_job

State = Upload.State

KEPT_FOR = timedelta(days=1)
SECONDS_BETWEEN_UPDATES = 0.5
AT_REST = ~Q(state__in=[State.CHECKING, State.IMPORTING]) | Q(job__state=Job.State.FAILED)


def receive_upload(
    *,
    access: Access,
    files: Sequence[UploadedFile[bytes]],
    kind: str = "",
    choices: Choices | None = None,
    preview: bool = True,
) -> Upload:
    """Keep the files and start their preview or import. With a `kind`, others are refused."""
    access.require(Role.RESEARCHER)
    names = _told_apart([storable(file.name or "upload") for file in files])
    upload = Upload(study=access.study, uploaded_by=access.user, names=names, kind=kind)
    upload.choices = asdict(choices) if choices else {}
    storage = FileSystemStorage(upload.folder, file_permissions_mode=0o600)
    try:
        for path, file in zip(upload.paths, files, strict=True):
            storage.save(path.name, file)
        with transaction.atomic():
            upload.save()
            _start(upload, State.CHECKING if preview else State.IMPORTING)
    except BaseException as error:
        _remove_files(upload)
        if isinstance(error, OSError):
            raise Refused(f"The server could not store the upload: {error.strerror}.") from error
        raise
    return upload


@transaction.atomic
def submit_upload(*, access: Access, upload: Upload, choices: Choices, confirm: bool) -> None:
    """Import a previewed upload, or preview it again with other choices.

    Only problems that were seen can be skipped, so skipping under new choices previews first.
    """
    access.require(Role.RESEARCHER)
    if not Upload.objects.select_for_update().filter(pk=upload.pk, state=State.READY).exists():
        raise Conflict("This upload is not awaiting confirmation.")
    changed = not choices.same_as(choices_of(upload), upload.kind)
    if changed:
        upload.stored_report = None
    upload.choices = asdict(choices)
    importing = confirm and not (changed and choices.skip_invalid)
    _start(upload, State.IMPORTING if importing else State.CHECKING)


@transaction.atomic
def discard_upload(*, access: Access, upload: Upload) -> None:
    """Remove the upload, stopping its job. Once a worker is importing it, it is too late."""
    access.require(Role.RESEARCHER)
    upload.refresh_from_db(from_queryset=Upload.objects.select_for_update())
    jobs = Job.objects.filter(pk=upload.job_id or 0)
    if upload.state == State.IMPORTING:
        jobs = jobs.exclude(state=Job.State.RUNNING)
    if not jobs.update(state=Job.State.DONE) and upload.busy:
        raise Conflict("The import has started, and will end by itself.")
    upload.delete()
    _remove_files(upload)


def choices_of(upload: Upload) -> Choices:
    return Choices(**upload.choices)


def work_on_upload(lease: Lease, upload_id: int) -> timedelta | None:
    upload = Upload.objects.filter(pk=upload_id, job=lease.job_id).first()
    if upload is None or not upload.busy:
        return None
    try:
        ending = _attempt(upload, _Meter(upload, lease))
    except _Interrupted:
        return timedelta(0)
    # The upload is locked before its job, in the order that discarding takes them.
    with transaction.atomic():
        Upload.objects.filter(pk=upload_id).update(kind=upload.kind, format=upload.format, **ending)
        with lease.holding():
            if ending["state"] != State.READY:
                transaction.on_commit(lambda: _remove_files(upload))
    return None


class _Interrupted(Exception):
    """The worker must stop. The import leaves nothing, and the next worker starts it afresh."""


class _Meter:
    def __init__(self, upload: Upload, lease: Lease) -> None:
        self.row = Upload.objects.filter(pk=upload.pk)
        self.lease = lease
        self.total = 1
        self.due = time.monotonic() + SECONDS_BETWEEN_UPDATES

    def __call__(self, bytes_read: int) -> None:
        if self.lease.should_stop:
            raise _Interrupted
        if time.monotonic() >= self.due:
            self.due = time.monotonic() + SECONDS_BETWEEN_UPDATES
            if not self.row.update(percent=min(100 * bytes_read // self.total, 100)):
                raise _Interrupted


def _attempt(upload: Upload, meter: _Meter) -> dict[str, Any]:
    """The columns that say how it went."""
    preview = upload.state == State.CHECKING
    try:
        kind, inputs = open_files(upload.paths, names=upload.names, progress=meter)
    except Refused as refusal:
        return {"state": State.REFUSED, "error": str(refusal)}
    if upload.kind not in ("", kind):
        return {"state": State.REFUSED, "error": f"{upload}: these are {kind}, not {upload.kind}."}
    upload.kind, upload.format = (
        kind,
        "; ".join(dict.fromkeys(input_file.format for input_file in inputs)),
    )
    meter.total = sum(input_file.size for input_file in inputs) or 1
    try:
        report = import_inputs(
            study=upload.study.slug,
            kind=kind,
            inputs=inputs,
            choices=choices_of(upload),
            user=upload.uploaded_by,
            preview=preview,
        )
    except BadFile as refusal:
        # A preview skips bad records, so there this is a fault of the whole file.
        return {"state": State.REFUSED if preview else State.READY, "error": str(refusal)}
    except Refused as refusal:
        return {"state": State.READY, "error": str(refusal)}
    return {"state": State.READY if preview else State.DONE, "stored_report": asdict(report)}


def _told_apart(names: list[str]) -> list[str]:
    """Files from different folders may share a name, which messages and sources know them by."""
    return [
        f"{PurePath(name).stem} ({n}){PurePath(name).suffix}" if names.count(name) > 1 else name
        for n, name in enumerate(names, 1)
    ]


def _start(upload: Upload, state: State) -> None:
    upload.state, upload.percent, upload.error = state, 0, ""
    upload.job = start_job(handler="upload", subject_id=upload.pk)
    upload.save()


def _remove_files(upload: Upload) -> None:
    shutil.rmtree(upload.folder, ignore_errors=True)
