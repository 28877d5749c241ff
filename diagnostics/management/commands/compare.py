from typing import Any

from django.core.management.base import CommandError, CommandParser

from annotations.core.errors import printable
from annotations.management.base import INCOMPLETE
from diagnostics.analysis import Compared
from diagnostics.analysis.gate import AFTER, BEFORE, SIDES
from diagnostics.management.trace_files import TraceFilesCommand

GATE_FAILED = 4


class Command(TraceFilesCommand):
    help = "Say what a change fixed and broke, from the traces before and after it."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("before", metavar="BEFORE")
        add("after", metavar="AFTER")
        add("--gate", action="store_true", help="exit with 4 if accuracy fell, 3 if it cannot tell")
        add("--only", choices=["shared"], help="accept that AFTER lacks questions")
        super().add_arguments(parser)

    def handle(self, *, before: str, after: str, gate: bool, **options: Any) -> None:
        reader = self.reader(options, SIDES)
        old, new = self.read(reader, [before], BEFORE), self.read(reader, [after], AFTER)
        compared = Compared(reader, old, new, shared=bool(options["only"]))
        for warning in compared.warnings:
            self.warn(printable(warning))
        self.show(compared, options)
        if gate and not compared.passed:
            status = GATE_FAILED if compared.regressed else INCOMPLETE
            message = f"The gate did not pass. {printable(compared.verdict)}"
            raise CommandError(message, returncode=status)
        if not gate:
            self.require_whole(new)
