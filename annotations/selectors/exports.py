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
from typing import Any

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
TABLES: dict[str, tuple[type[ExportedCase], Callable[..., Any]]] = {
    "gold": (ExportedGold, gold_rows),
    "labels": (ExportedLabel, label_rows),
    "history": (ExportedEntry, history_rows),
}


@dataclass(frozen=True)
class ExportRequest:
    study: Study
    kind: str = "gold"
    file_format: FileFormat | None = None
    trace_set: TraceSet | None = None
    release: Release | None = None
    pseudonymise: bool = False

    @property
    def probes(self) -> bool:
        """Whether the tables have their columns. A release keeps those that it was made with."""
        release = self.release
        return b"stance" in _unpacked(release).readline() if release else self.study.has_probes

    @property
    def without_gold(self) -> int:
        if not self.release:
            return gold_progress(self.study, self.trace_set).without_gold
        counts: dict[str, int] = self.release.without_gold
        return counts.get(self.trace_set.name, 0) if self.trace_set else sum(counts.values())


@dataclass(frozen=True)
class Export:
    file_format: FileFormat
    chunks: Iterable[bytes]
    without_gold: int | None = None
    warnings: Sequence[str] = ()


Exporter = Callable[[ExportRequest], Export]
Loader = Callable[[Sequence[Case]], Iterable[CaseRecord]]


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
        if request.release and (kind := request.kind) != "gold":
            raise Refused(f"A release has no table of {kind}. Export its gold, or its archive.")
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


def export_table(request: ExportRequest, row: type[ExportedCase], rows: Iterable[Any]) -> Export:
    """As CSV, unless the request names another format."""
    file_format = request.file_format or FileFormat.CSV
    table = table_of(request.kind, row, rows, probes=request.probes)
    return Export(file_format, table_chunks(table, file_format))


@at_one_moment
def export_annotations(request: ExportRequest) -> Export:
    """One of the `TABLES`, or a release's archive."""
    file_format, release = request.file_format or FileFormat.CSV, request.release
    row, rows = TABLES[request.kind][0], _rows(request)
    if request.kind == "history":
        return export_table(request, row, rows)
    if request.kind == "gold" and file_format is FileFormat.ARCHIVE:
        if not release or request.trace_set:
            raise Refused("An archive holds a whole release. Name one (--release), and no set.")
        if not release.archive_sha256:
            raise Refused("This release is older than archives. Freeze a new one to get one.")
        return Export(file_format, [bytes(release.archive)])
    if file_format in (FileFormat.MEMEVAL, FileFormat.MEMEVAL_ZIP):
        chunks, warnings = memeval_labels(_in_parts(rows), zipped=file_format.binary)
        if request.probes:
            warnings.append("This format has no place for stances and factors.")
        return Export(file_format, chunks, request.without_gold, warnings)
    as_frozen = file_format is FileFormat.CSV and not (request.trace_set or request.pseudonymise)
    if release and as_frozen:
        return Export(file_format, drain(_unpacked(release)), request.without_gold)
    return replace(export_table(request, row, rows), without_gold=request.without_gold)


@at_one_moment
def export_traces(request: ExportRequest) -> Export:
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
    return Export(FileFormat.JSONL, line_chunks(lines), warnings=warnings)


def _rows(request: ExportRequest) -> Iterable[ExportedCase]:
    release, only = request.release, request.trace_set
    if release:
        rows = (row for row in release_rows(release) if not only or row.trace_set == only.name)
    else:
        rows = TABLES[request.kind][1](request.study, only)
    if not request.pseudonymise:
        return rows
    names = release.pseudonyms if release else pseudonyms(request.study)
    return (row.renamed(names) for row in rows)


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
