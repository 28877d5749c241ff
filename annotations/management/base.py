from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from annotations.core.errors import Refused, printable

INCOMPLETE = 3
"""The exit status of work that ended with something left to do."""


class WorkbenchCommand(BaseCommand):
    """Turns a refusal into a message and exit status 1."""

    requires_system_checks = ()
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--traceback",
        "--verbosity",
        "--version",
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except Refused as error:
            # Messages quote files, whose text must not steer the terminal.
            raise CommandError("\n".join(map(printable, str(error).split("\n")))) from error

    def warn(self, message: str) -> None:
        self.stderr.write(message, self.style.WARNING)


def file_paths(arguments: Sequence[str]) -> list[Path]:
    """`Path` would take an empty argument for the current folder."""
    if "" in arguments:
        raise Refused("A file's name is empty. Did a shell variable or a search come up empty?")
    return list(map(Path, arguments))
