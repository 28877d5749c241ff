"""What the import commands share: their arguments, the progress bar and the report."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.core.management import CommandParser
from django.core.management.base import OutputWrapper
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from annotations.core.errors import printable
from annotations.core.importing.inputs import ImportReport, InputFile
from annotations.core.importing.kinds import Holds, open_files
from annotations.core.importing.traces.results.mapping import FIELDS, ReadingOptions
from annotations.management.base import WorkbenchCommand, file_paths


def add_reading_arguments(parser: CommandParser) -> None:
    add = parser.add_argument
    add("--records", metavar="PATH", default="", help="where a results file has its records")
    repeated = partial(add, action="append", default=[])
    field = f"the path, such as item.asked, of one of: {', '.join(FIELDS)}"
    repeated("--field", metavar="NAME=PATH", help=field)
    right = "a verdict of the file's judge that means right; once for each"
    repeated("--right", metavar="VALUE", help=right)


def formats_of(inputs: Sequence[InputFile[Any]]) -> str:
    return "; ".join(dict.fromkeys(input_file.format for input_file in inputs))


def progress_bar(verb: str, stream: OutputWrapper) -> Progress:
    columns = BarColumn(), DownloadColumn(), TimeRemainingColumn(elapsed_when_finished=True)
    return Progress(verb, *columns, console=Console(file=stream._out), refresh_per_second=4)


def tell_reading(command: WorkbenchCommand, report: ImportReport, stream: OutputWrapper) -> None:
    """Write to the stream how each results file was read, and warn of what the readers noticed."""
    for layout in report.layouts:
        width = max(len(use.path) for use in layout.fields)
        uses = (f"  {use.name:<17}{use.path:<{width}}  {use.first}" for use in layout.fields)
        for line in (f"{layout.file} is read so, with its first case:", *uses):
            stream.write(printable(line), str)
    for notice in report.notices:
        command.warn(printable(notice))
    if report.more_notices:
        command.warn(f"… and {report.more_notices:,} more notices.")


class ImportCommand(WorkbenchCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", metavar="STUDY", help="its slug; created if need be")
        parser.add_argument("files", metavar="FILE", nargs="+")

    @contextmanager
    def reading(
        self, holds: Holds, names: list[str], options: ReadingOptions | None = None
    ) -> Iterator[Sequence[InputFile[Any]]]:
        """The opened files, with a bar on standard error that follows their reading."""
        bar = progress_bar("Reading", self.stderr)
        task, paths = bar.add_task(""), file_paths(names)
        inputs = open_files(
            holds, paths, progress=lambda n: bar.update(task, completed=n), options=options
        )
        bar.update(task, total=sum(input_file.size for input_file in inputs))
        with bar:
            yield inputs

    def tell(self, report: ImportReport, heading: str, added: str = "new") -> None:
        """Print the warnings, then how many were added and whichever other counts are not zero."""
        tell_reading(self, report, self.stdout)
        for problem in report.problems:
            self.warn(f"Skipped {printable(problem)}")
        if report.more_problems:
            self.warn(f"… and {report.more_problems:,} more skipped.")
        counts = {
            added: report.added,
            "filled in": report.filled,
            "of them on new cases without a trace": report.created_cases,
            "unchanged": report.unchanged,
            "conflicting (skipped)": report.conflicting,
            "invalid (skipped)": report.invalid,
        }
        told = [f"{count:,} {what}" for what, count in counts.items() if count or what == added]
        self.stdout.write(f"{heading}: {', '.join(told)}.")
        if report.summary:
            self.stdout.write(printable(report.summary))
