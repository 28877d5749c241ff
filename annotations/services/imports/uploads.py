"""Uploads. The request only stores the files; jobs preview and import them."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import timedelta
from pathlib import PurePath
from typing import Any

from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Max, Q

from annotations.core.errors import BadFile, Conflict, Refused
from annotations.core.importing.files import storable
from annotations.core.importing.inputs import ImportReport, InputFile, UnclearLayout
from annotations.core.importing.kinds import Holds, held_by, open_files
from annotations.models import Job, Role, Source, Study, Upload
from annotations.selectors.records import reading_options
from annotations.selectors.visibility import Access
from annotations.services.imports.dialogues import import_dialogues
from annotations.services.imports.labels import import_labels
from annotations.services.imports.staging import DEFAULT_SET, Options
from annotations.services.imports.trace_sets import SetChoice
from annotations.services.imports.traces import import_traces
from annotations.services.jobs import Lease, start_job

State = Upload.State

KEPT_FOR = timedelta(days=1)
SECONDS_BETWEEN_UPDATES = 0.5
AT_REST = ~Q(state__in=[State.CHECKING, State.IMPORTING]) | Q(job__state=Job.State.FAILED)


@dataclass(frozen=True)
class Choices:
    """The options of all the kinds of import. Each kind reads its own."""

    trace_set: str = ""
    system: str = ""
    condition: str = ""
    group: str = ""
    base_model: str = ""
    records: str = ""
    paths: dict[str, str] = field(default_factory=dict)
    """With `records`, how to read a harness's results."""
    right: list[str] = field(default_factory=list)
    """The verdicts that mean right."""
    annotator: str = ""
    each_annotator: bool = False
    """Labels are gold unless one of these two says whose they are."""
    create_cases: bool = False
    skip_invalid: bool = False

    def previewed(self, kind: str) -> "Choices":
        """Without the differences that a preview does not show."""
        unnamed = DEFAULT_SET if kind == Source.Kind.TRACES else ""
        return replace(self, trace_set=self.trace_set or unnamed, skip_invalid=False)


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
def submit_upload(
    *, access: Access, upload: Upload, choices: Choices, confirm: bool, seen: str = ""
) -> bool:
    """Import an upload exactly as its preview showed it, or else preview it again.

    `seen` is the job that made the preview which the person read. Returns whether it imports.
    """
    access.require(Role.RESEARCHER)
    upload.refresh_from_db(from_queryset=Upload.objects.select_for_update())
    if upload.state != State.READY:
        raise Conflict("This upload is not awaiting confirmation.")
    same = choices.previewed(upload.kind) == Choices(**upload.choices).previewed(upload.kind)
    importing = confirm and same and seen in ("", str(upload.job_id)) and upload.report is not None
    upload.choices = asdict(choices)
    _start(upload, State.IMPORTING if importing else State.CHECKING)
    return importing


def renew_stale_preview(*, upload: Upload) -> None:
    """Preview a waiting upload again if anything has been imported or deleted since."""
    if upload.state == State.READY and upload.preview_basis != _basis(upload.study):
        with transaction.atomic():
            upload.refresh_from_db(from_queryset=Upload.objects.select_for_update())
            if upload.state == State.READY:
                _start(upload, State.CHECKING)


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
        found = {"kind": upload.kind, "format": upload.format, "layouts": upload.layouts}
        Upload.objects.filter(pk=upload_id).update(**found | ending)
        with lease.holding():
            if ending["state"] in (State.DONE, State.REFUSED):
                transaction.on_commit(lambda: _remove_files(upload))
    return timedelta(0) if ending["state"] == State.CHECKING else None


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
    """The columns that say how it went. The state `checking` asks for another preview."""
    checking, basis = upload.state == State.CHECKING, _basis(upload.study)
    unreported = {"stored_report": None, "preview_basis": basis}
    choices = Choices(**upload.choices)
    options = reading_options(upload.study.slug, choices.records, choices.paths, choices.right)
    try:
        holds = held_by(upload.paths, upload.names)
        own = options if holds is Holds.TRACES else None
        inputs = open_files(holds, upload.paths, names=upload.names, progress=meter, options=own)
    except UnclearLayout as unclear:
        upload.kind = upload.kind or Source.Kind.TRACES
        state = State.READY if upload.kind == Source.Kind.TRACES else State.REFUSED
        layouts = [asdict(unclear.layout)]
        return unreported | {"state": state, "error": str(unclear), "layouts": layouts}
    except Refused as refusal:
        return {"state": State.REFUSED, "error": str(refusal)}
    if upload.kind not in ("", kind := Source.Kind(holds)):
        return {"state": State.REFUSED, "error": f"{upload}: these are {kind}, not {upload.kind}."}
    upload.kind = kind
    upload.format = "; ".join(dict.fromkeys(input_file.format for input_file in inputs))
    upload.layouts = [asdict(each.layout) for each in inputs if each.layout]
    meter.total = sum(input_file.size for input_file in inputs) or 1
    try:
        report = _import(upload, inputs, choices)
    except Refused as refusal:
        if upload.report and not checking:
            foreseen = upload.report.skipped and not choices.skip_invalid
            return {"state": State.READY if foreseen else State.CHECKING, "error": str(refusal)}
        # A preview skips bad records, so there a bad file is bad as a whole.
        state = State.REFUSED if checking and isinstance(refusal, BadFile) else State.READY
        return unreported | {"state": state, "error": str(refusal)}
    if checking and not upload.choices:
        if kind == Source.Kind.LABELS:
            report.proposed_set = _set_that_took(upload.study, inputs[0].sha256())
        if report.proposed_set or report.annotators:
            better = Choices(trace_set=report.proposed_set, each_annotator=bool(report.annotators))
            return {"state": State.CHECKING, "choices": asdict(better)}
    state = State.READY if checking else State.DONE
    return {"state": state, "stored_report": asdict(report), "preview_basis": basis}


def _import(upload: Upload, inputs: Sequence[InputFile[Any]], choices: Choices) -> ImportReport:
    """A preview counts the problems. An import that would depart from its preview is refused."""
    study, checking = upload.study.slug, upload.state == State.CHECKING
    options = Options(
        user=upload.uploaded_by,
        dry_run=checking,
        skip_invalid=checking or choices.skip_invalid,
        preview=None if checking else upload.report,
    )
    if upload.kind == Source.Kind.TRACES:
        name = choices.trace_set or DEFAULT_SET
        described = (choices.system, choices.condition, choices.group, choices.base_model)
        into = SetChoice(name, *described, named=bool(choices.trace_set))
        return import_traces(study=study, inputs=inputs, into=into, **options)
    if upload.kind == Source.Kind.LABELS:
        return import_labels(
            study=study,
            inputs=inputs,
            annotator=choices.annotator or None,
            each_annotator=choices.each_annotator,
            trace_set=choices.trace_set or None,
            create_missing=choices.create_cases,
            **options,
        )
    return import_dialogues(study=study, inputs=inputs, **options)


def _set_that_took(study: Study, sha256: str) -> str:
    """The one set into which this very file was imported before, if any."""
    earlier = study.sources.filter(published=True, sha256=sha256)
    sets = {name for names in earlier.values_list("sets", flat=True) for name in names}
    return sets.pop() if len(sets) == 1 else ""


def _basis(study: Study) -> str:
    imports = study.sources.filter(published=True).aggregate(last=Max("pk"))["last"]
    return f"{imports} {study.deletions.count()} {study.labels_per_case} {study.overlap}"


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
