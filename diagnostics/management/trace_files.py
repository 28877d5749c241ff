"""What `diagnose` and `compare` share."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from annotations.core.errors import printable
from annotations.core.importing.traces.results.mapping import parse_fields
from annotations.management.base import INCOMPLETE, file_paths
from annotations.management.importing import add_reading_arguments, progress_bar, tell_reading
from diagnostics.analysis import Compared, Diagnosed
from diagnostics.analysis.cases import Reader, TracedSet
from diagnostics.management.figures import FiguresCommand
from diagnostics.management.model_options import add_server_arguments

LONG_WORK_BYTES = 20_000_000


class TraceFilesCommand(FiguresCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("--dialogues", metavar="FILE", help="the dataset, for the evidence that traces omit")
        add("--html", type=Path, metavar="FILE", help="also write one page with the cases")
        add_reading_arguments(parser)
        add("--skip-invalid", action="store_true", help="leave out bad records")
        add("--model", metavar="M", default="", help="checks the answers; default: word matching")
        add_server_arguments(add)
        add("--cap", type=float, metavar="AMOUNT", help="the most that the model may cost")

    def reader(self, options: dict[str, Any], sides: Sequence[str] = ()) -> Reader:
        given: dict[str, Any] = options | {"fields": parse_fields(options["field"], sides)}
        return Reader(**{each.name: given[each.name] for each in fields(Reader)})

    def require_whole(self, traced: TracedSet) -> None:
        if traced.gap:
            raise CommandError(printable(traced.gap), returncode=INCOMPLETE)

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
