from typing import Any

from django.core.management.base import CommandParser

from diagnostics.analysis import Diagnosed
from diagnostics.management.trace_files import TraceFilesCommand


class Command(TraceFilesCommand):
    help = "Say where the traces in a file lose their facts. It needs no study and stores nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", metavar="FILE", nargs="+")
        super().add_arguments(parser)

    def handle(self, *, files: list[str], **options: Any) -> None:
        [traced] = self.read({"": files}, options)
        repeated = [word for each in options["field"] for word in ("--field", each)]
        repeated += ["--records", options["records"]] * bool(options["records"])
        repeated += [word for each in options["right"] for word in ("--right", each)]
        if options["skip_invalid"]:
            repeated.append("--skip-invalid")
        self.show(Diagnosed(traced, repeated, options["dialogues"]), options)
