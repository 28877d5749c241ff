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
        reader = self.reader(options)
        traced = self.read(reader, files)
        self.show(Diagnosed(reader, traced), options)
        self.require_whole(traced)
