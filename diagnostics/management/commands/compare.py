from typing import Any

from django.core.management.base import CommandError, CommandParser

from diagnostics.analysis import Compared
from diagnostics.management.trace_files import TraceFilesCommand

GATE_FAILED = 4


class Command(TraceFilesCommand):
    help = "Say what a change fixed and broke, from the traces before and after it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("before", metavar="BEFORE")
        parser.add_argument("after", metavar="AFTER")
        parser.add_argument("--gate", action="store_true", help="exit with 4 if accuracy fell")
        super().add_arguments(parser)

    def handle(self, *, before: str, after: str, gate: bool, **options: Any) -> None:
        compared = Compared(*self.read([[before], [after]], options))
        for warning in compared.warnings:
            self.warn(warning)
        self.show(compared, options)
        if gate and compared.regressed:
            raise CommandError("The gate failed: accuracy fell.", returncode=GATE_FAILED)
