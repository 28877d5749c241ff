import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterable
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path
from traceback import clear_frames
from typing import Any

from annotations.core.errors import Refused
from annotations.core.exporting.atomic_write import atomic_write
from annotations.core.exporting.tables import FileFormat
from annotations.core.importing.kinds import NATIVE, Holds, held_by, open_trace_files
from annotations.core.records import CaseRecord
from annotations.management.base import WorkbenchCommand
from annotations.models import Source
from annotations.selectors import exports
from annotations.selectors.studies import find_trace_set
from annotations.services.studies import find_study
from diagnostics.selectors.verdicts import export_verdicts
from memeval_site.operations.backups import is_backup

KINDS = dict.fromkeys(exports.TABLES, exports.export_annotations)
KINDS |= {"traces": exports.export_traces, "verdicts": export_verdicts}


class Command(WorkbenchCommand):
    help = "Write a study's gold, or another of its tables, to standard output or a file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("study")
        add("kind", nargs="?", choices=list(KINDS), default="gold")
        add(
            "--format",
            choices=[each.value for each in FileFormat],
            help="default: by the suffix of FILE, else csv; traces are always jsonl",
        )
        add("--set", metavar="NAME", help="one trace set (default: all)")
        add("--release", metavar="NAME", help="its gold, or as zip its whole archive")
        add("--pseudonymise", action="store_true", help="replace the team's names")
        add("-o", "--output", metavar="FILE", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            self._export(options)
        except BaseException as error:
            # Its frames hold an open cursor, which complains if it outlives the connection.
            for each in filter(None, (error, error.__context__)):
                clear_frames(each.__traceback__)
            raise

    def _export(self, options: dict[str, Any]) -> None:
        study, output = find_study(options["study"]), options["output"]
        request = exports.ExportRequest(
            study=study,
            kind=options["kind"],
            file_format=_file_format(options["format"], output),
            trace_set=find_trace_set(study, options["set"]) if options["set"] else None,
            release=exports.find_release(study, options["release"]) if options["release"] else None,
            pseudonymise=options["pseudonymise"],
        )
        export = KINDS[request.kind](request)
        if output:
            _write_file(Path(output), export.chunks, request.kind)
        else:
            self._print(export)
        for warning in export.warnings:
            self.warn(warning)
        if export.without_gold is not None:
            when = "at the release" if request.release else "yet"
            self.warn(f"Cases with no gold {when}: {export.without_gold:,}.")

    def _print(self, export: exports.Export) -> None:
        stream = getattr(self.stdout, "buffer", None)
        if export.file_format.binary and (stream is None or self.stdout.isatty()):
            raise Refused(f"The format {export.file_format} is not text. Name a file with -o.")
        if stream is None:
            self.stdout.write(b"".join(export.chunks).decode(), ending="")
            return
        # Bytes, so that neither the locale nor the platform's line endings can alter the file.
        try:
            stream.writelines(export.chunks)
            stream.flush()
        except BrokenPipeError:
            # The reader has had enough, as `head` does. Python would fail again on its last flush.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            sys.exit(0)
        except OSError as error:
            raise Refused(f"Cannot write the export: {error.strerror}.") from None


def _file_format(named: str | None, output: Path | None) -> FileFormat | None:
    if named:
        return FileFormat(named)
    suffix = Path(output).suffix.lower() if output else ""
    return FileFormat(suffix[1:]) if suffix in (".csv", ".jsonl", ".xlsx", ".zip") else None


def _write_file(path: Path, chunks: Iterable[bytes], kind: str) -> None:
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device must be written to, not replaced.
            with path.open("wb") as stream:
                stream.writelines(chunks)
        elif path.exists() and (data := _data_in(path, kind)):
            raise Refused(f"{path} is {data}. Choose another name.")
        else:
            with atomic_write(path.resolve(), private=False) as draft, draft.open("wb") as stream:
                stream.writelines(chunks)
    except OSError as error:
        raise Refused(f"Cannot write {path}: {error.strerror}.") from None


def _data_in(path: Path, kind: str) -> str:
    """What the file is, if an export of this kind must not replace it."""
    with path.open("rb") as file:
        if file.peek().startswith(b"SQLite format 3") or is_backup(path):
            return "a database or a backup"
        if Source.objects.filter(sha256=file_digest(file, "sha256").hexdigest()).exists():
            return "a file that a study has imported"
    with suppress(Refused):
        if held_by([path], [path.name]) is Holds.TRACES:
            [found] = open_trace_files([path])
            traces = any(isinstance(each, CaseRecord) for each in found.entries)
            if traces and (kind, found.format) != ("traces", NATIVE):
                return "a file of traces or results"
    return ""
