"""What the commands that print figures share: `report`, `audit`, `diagnose` and `compare`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from annotations.core.errors import BadFile
from annotations.core.exporting.atomic_write import atomic_write
from annotations.core.importing.traces.results.mapping import parse_fields
from annotations.management.base import WorkbenchCommand, file_paths
from annotations.management.importing import add_reading_arguments, progress_bar, tell_reading
from diagnostics.analysis import Compared, Diagnosed
from diagnostics.analysis.cases import Reader, TracedSet

LONG_WORK_BYTES = 20_000_000


class FiguresCommand(WorkbenchCommand):
    """Prints figures, as text or as JSON."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", dest="as_json")

    def execute(self, *args: Any, **options: Any) -> str | None:
        # A shell turns `--html *.jsonl` into the name of a file of traces.
        if options.get("html") and _holds_data(Path(options["html"])):
            raise CommandError(
                f"--html would overwrite {options['html']}, which is not an HTML page. Name a "
                "file for the page, as in --html report.html."
            )
        return super().execute(*args, **options)

    def write_json(self, figures: dict[str, Any]) -> None:
        self.stdout.write(json.dumps(figures, indent=2, allow_nan=False))

    def write_html(self, path: Path | str, html: str) -> None:
        try:
            with atomic_write(Path(path), private=False) as draft:
                draft.write_text(html, "utf-8")
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", "it names no file")
            raise BadFile(str(path), "", f"it cannot be written ({cause})") from None
        self.stderr.write(f"Wrote {path}.", str)


def _holds_data(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(100).lstrip().lower()
    except OSError:
        return True
    return bool(start) and not start.startswith((b"<!doctype html", b"<html"))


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
