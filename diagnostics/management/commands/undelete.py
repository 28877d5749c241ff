from typing import Any

from django.core.management.base import CommandParser

from annotations.core.errors import printable
from annotations.management.base import WorkbenchCommand
from annotations.selectors.studies import held_under
from diagnostics.services.deletion import undelete


class Command(WorkbenchCommand):
    help = "Bring back what the study's latest deletion took, within 30 days."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", metavar="STUDY")

    def handle(self, *, study: str, **options: Any) -> None:
        for line in undelete(deletion=held_under(study)[0]):
            self.stdout.write(printable(line))
