from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from annotations.core.errors import Refused
from annotations.models import Study
from annotations.services.steps import complete_change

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
            raise CommandError(str(error)) from error

    def warn(self, message: str) -> None:
        self.stderr.write(message, self.style.WARNING)


def find_study(slug: str) -> Study:
    for changing in Study.objects.filter(changing=True, slug=slug):
        complete_change(changing)
    if study := Study.objects.filter(slug=slug).first():
        return study
    known = ", ".join(Study.objects.values_list("slug", flat=True)) or "none"
    raise Refused(f"There is no study {slug!r}. Studies: {known}.")


def file_paths(arguments: Sequence[str]) -> list[Path]:
    """`Path` would take an empty argument for the current folder."""
    if "" in arguments:
        raise Refused("A file's name is empty. Did a shell variable or a search come up empty?")
    return list(map(Path, arguments))
