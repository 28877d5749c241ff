"""What `diagnose` and `compare` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotations.core.importing.traces.results.options import parse_fields
from annotations.management.base import file_paths
from annotations.management.importing import add_reading_arguments, progress_bar, tell_reading
from diagnostics.analysis import Compared, Diagnosed
from diagnostics.analysis.cases import Reader, TracedSet
from diagnostics.management.figures import FiguresCommand

LONG_WORK_BYTES = 20_000_000


class TraceFilesCommand(FiguresCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("--dialogues", metavar="FILE", help="the dataset, for the evidence that traces omit")
        add("--html", type=Path, metavar="FILE", help="also write one page, with every case")
        add_reading_arguments(parser)
        add("--skip-invalid", action="store_true", help="leave out bad records")

    def reader(self, options: dict[str, Any], sides: Sequence[str] = ()) -> Reader:
        plain = {name: options[name] for name in ("dialogues", "records", "right", "skip_invalid")}
        return Reader(fields=parse_fields(options["field"], sides), **plain)

    def show(self, result: Diagnosed | Compared, options: dict[str, Any]) -> None:
        if options["html"]:
            self.write_html(options["html"], result.html())
        if options["as_json"]:
            self.write_json(result.report)
        else:
            self.stdout.write(str(result))

    def read(self, reader: Reader, names: list[str], side: str = "") -> TracedSet:
        paths = file_paths(names)
        size = sum(path.stat().st_size for path in paths if path.is_file())
        bar = progress_bar("Tracing", self.stderr)
        bar.live.transient = bar.console.is_terminal
        bar.disable = size < LONG_WORK_BYTES and not bar.console.is_terminal
        with bar:
            task = bar.add_task("", total=size or None)
            traced = reader.read(paths, side, lambda read: bar.update(task, completed=read))
        tell_reading(self, traced.reading, self.stderr)
        return traced
