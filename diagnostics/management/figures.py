"""What the commands that print figures share: `report`, `audit`, `diagnose` and `compare`."""

import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from annotations.core.errors import BadFile
from annotations.core.exporting.atomic_write import atomic_write
from annotations.management.base import WorkbenchCommand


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
