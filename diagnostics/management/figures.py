import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotations.core.errors import BadFile
from annotations.core.exporting.atomic_write import atomic_write
from annotations.management.base import WorkbenchCommand


class FiguresCommand(WorkbenchCommand):
    """Prints figures, as text or as JSON."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", dest="as_json")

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
