"""The files that a study can be exported as. The page, the command and the API share them."""

import gzip
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from hashlib import blake2b
from io import BytesIO, TextIOWrapper
from itertools import chain
from pathlib import PurePath
from tempfile import SpooledTemporaryFile

from django.contrib.auth.models import User
from django.db.models import QuerySet

from annotations.core.batches import batches
from annotations.core.errors import Conflict, Refused
from annotations.core.exporting.memeval_labels import Entry, memeval_labels
from annotations.core.exporting.rows import (
    ExportedCase,
    ExportedEntry,
    ExportedGold,
    ExportedLabel,
    read_gold_csv,
    table_of,
)
from annotations.core.exporting.tables import (
    ROWS_A_CHUNK,
    FileFormat,
    drain,
    line_chunks,
    table_chunks,
)
from annotations.core.records import CaseRecord, Setup
from annotations.models import Case, Release, Study, TraceSet
from annotations.selectors.gold import cases_in, gold_progress, gold_rows, history_rows, label_rows
from annotations.selectors.records import stored_records
from annotations.selectors.snapshot import study_snapshot

CHUNK_BYTES = 2**18


@dataclass(frozen=True)
class ExportRequest:
    study: Study
    file_format: FileFormat | None = None
    trace_set: TraceSet | None = None
    release: Release | None = None
    pseudonymise: bool = False

    @property
    def probes(self) -> bool:
        """Whether the tables have their columns. A release keeps those that it was made with."""
        release = self.release
        return b"stance" in _unpacked(release).readline() if release else self.study.has_probes


@dataclass(frozen=True)
class Export:
    name: str
    file_format: FileFormat
    chunks: Iterable[bytes]
    without_gold: int | None = None
    warnings: Sequence[str] = ()


Exporter = Callable[[ExportRequest], Export]
Loader = Callable[[Sequence[Case]], Iterable[CaseRecord]]
Reader = Callable[[Study, TraceSet | None], Iterable[ExportedGold | ExportedLabel | ExportedEntry]]


def at_one_moment(export: Exporter) -> Exporter:
    """Write the whole file from one snapshot before any of it is handed over.

    A failure then leaves no half of a file, and a slow reader holds no transaction open.
    """

    def spooled(chunks: Iterable[bytes]) -> Iterator[bytes]:
        with SpooledTemporaryFile(CHUNK_BYTES) as file:
            for chunk in chunks:
                file.write(chunk)
            yield from drain(file)

    @wraps(export)
    def whole(request: ExportRequest) -> Export:
        with study_snapshot(request.study):
            if request.trace_set and request.trace_set not in request.study.trace_sets.all():
                raise Conflict(f"The set {request.trace_set.name!r} has just been deleted.")
            made = export(request)
            chunks = spooled(made.chunks)
            try:
                first = next(chunks, b"")
            except OSError as error:
                raise Refused(f"Cannot write a temporary file: {error.strerror}.") from None
        return replace(made, chunks=chain([first], chunks))

    return whole


def export_table(
    request: ExportRequest, name: str, kind: type[ExportedCase], rows: Iterable[ExportedCase]
) -> Export:
    """As CSV, unless the request names another format."""
    file_format = request.file_format or FileFormat.CSV
    table = table_of(name, kind, rows, probes=request.probes)
    return Export(name, file_format, table_chunks(table, file_format))


@at_one_moment
def export_gold(request: ExportRequest) -> Export:
    if request.file_format is FileFormat.ARCHIVE:
        if not request.release or request.trace_set:
            raise Refused("An archive holds a whole release. Name one (--release), and no set.")
        if not request.release.archive_sha256:
            raise Refused("This release is older than archives. Freeze a new one to get one.")
        return Export("archive", FileFormat.ARCHIVE, [bytes(request.release.archive)])
    if request.release:
        return _export_release(request, request.release)
    return _export_rows(request, "gold", ExportedGold, _read(request, gold_rows))


@at_one_moment
def export_labels(request: ExportRequest) -> Export:
    refuse_release(request, "labels")
    return _export_rows(request, "labels", ExportedLabel, _read(request, label_rows))


@at_one_moment
def export_history(request: ExportRequest) -> Export:
    refuse_release(request, "history")
    return export_table(request, "history", ExportedEntry, _read(request, history_rows))


@at_one_moment
def export_traces(request: ExportRequest) -> Export:
    refuse_release(request, "traces")
    if request.file_format not in (None, FileFormat.JSONL):
        raise Refused("Traces are exported in the native format only, which is jsonl.")
    if request.pseudonymise:
        raise Refused("Traces name no annotator, and the speakers in them cannot be pseudonymised.")
    sets = [request.trace_set] if request.trace_set else list(request.study.trace_sets.all())
    warnings = []
    if len(sets) > 1:
        warnings.append(
            f"This file joins {len(sets)} trace sets, and a line does not name its set. "
            "To import them elsewhere, export one set at a time."
        )
    lines = native_lines(cases_in(request.study, request.trace_set), sets, stored_records)
    return Export("traces", FileFormat.JSONL, line_chunks(lines), warnings=warnings)


ANNOTATION_TABLES = {"gold": export_gold, "labels": export_labels, "history": export_history}


def _read(request: ExportRequest, read: Reader) -> Iterable[ExportedCase]:
    rows = read(request.study, request.trace_set)
    if not request.pseudonymise:
        return rows
    names = pseudonyms(request.study)
    return (row.renamed(names) for row in rows)


def _export_release(request: ExportRequest, release: Release) -> Export:
    rows, without_gold = release_rows(release), sum(release.without_gold.values())
    if trace_set := request.trace_set:
        rows = (row for row in rows if row.trace_set == trace_set.name)
        without_gold = release.without_gold.get(trace_set.name, 0)
    if request.pseudonymise:
        rows = (row.renamed(release.pseudonyms) for row in rows)
    if trace_set or request.pseudonymise or request.file_format not in (None, FileFormat.CSV):
        return replace(_export_rows(request, "gold", ExportedGold, rows), without_gold=without_gold)
    return Export("gold", FileFormat.CSV, drain(_unpacked(release)), without_gold)


def _export_rows(
    request: ExportRequest, name: str, kind: type[ExportedCase], rows: Iterable[ExportedCase]
) -> Export:
    file_format = request.file_format
    without_gold = gold_progress(request.study, request.trace_set).without_gold
    if file_format in (FileFormat.MEMEVAL, FileFormat.MEMEVAL_ZIP):
        chunks, warnings = memeval_labels(_in_parts(rows), zipped=file_format.binary)
        if request.probes:
            warnings.append("This format has no place for stances and factors.")
        return Export(name, file_format, chunks, without_gold, warnings)
    return replace(export_table(request, name, kind, rows), without_gold=without_gold)


def _in_parts(rows: Iterable[ExportedCase]) -> Iterator[Entry]:
    for batch in batches(rows, ROWS_A_CHUNK):
        cases = Case.objects.filter(public_id__in=[row.case_id for row in batch])
        files = dict(cases.values_list("public_id", "source__name"))
        for row in batch:
            annotator = [row.annotator] if isinstance(row, ExportedLabel) else []
            file = PurePath(files.get(row.case_id, "deleted")).stem
            yield " ".join([row.trace_set, file, *annotator]), row


def native_lines(cases: QuerySet[Case], sets: Iterable[TraceSet], load: Loader) -> Iterator[str]:
    setups = {each.pk: each.setup for each in sets}
    for batch in batches(cases.order_by("pk").iterator(), ROWS_A_CHUNK):
        for case, record in zip(batch, load(batch), strict=True):
            own = record.setup.model_dump(exclude_defaults=True) if record.setup else {}
            setup = setups.get(case.trace_set_id, Setup()).model_copy(update=own)
            whole = record.model_copy(update={"setup": None if setup == Setup() else setup})
            yield whole.model_dump_json()


def refuse_release(request: ExportRequest, kind: str) -> None:
    if request.release:
        raise Refused(f"A release has no table of {kind}. Export its gold, or its archive.")


def find_release(study: Study, name: str) -> Release:
    if release := study.releases.filter(name=name).first():
        return release
    known = ", ".join(study.releases.values_list("name", flat=True)) or "none"
    raise Refused(f"The study {study.slug!r} has no release {name!r}. Its releases: {known}.")


def release_rows(release: Release) -> Iterator[ExportedGold]:
    with TextIOWrapper(_unpacked(release), encoding="utf-8", newline="") as lines:
        yield from read_gold_csv(lines)


def _unpacked(release: Release) -> gzip.GzipFile:
    return gzip.GzipFile(fileobj=BytesIO(release.gzipped_csv))


def pseudonym(study: Study, account: int) -> str:
    """From the account's number, so guessing names reveals nothing and renaming keeps it."""
    digest = blake2b(f"{study.shuffle_seed}:{account}".encode(), digest_size=4)
    return f"person-{digest.hexdigest()}"


def pseudonyms(study: Study) -> dict[str, str]:
    return {name: pseudonym(study, pk) for pk, name in User.objects.values_list("pk", "username")}
