import json
from typing import Any

from django.core.management.base import CommandParser
from rich.console import Console
from rich.table import Table
from rich.text import Text

from annotations.api.imports import ImportSerializer
from annotations.core.errors import printable
from annotations.management.base import WorkbenchCommand
from annotations.selectors.studies import imports_of
from annotations.services.studies import find_study


class Command(WorkbenchCommand):
    help = "List a study's imports, each with the id that `delete --import` takes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", metavar="STUDY")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *, study: str, **options: Any) -> None:
        sources = imports_of(find_study(study))
        if options["json"]:
            self.stdout.write(json.dumps([ImportSerializer(s).data for s in sources], indent=2))
            return
        table = Table("Id", "File", "Holds", "Set", "Records", "Imported", "By", box=None)
        for source in sources:
            cells = (
                source.pk,
                source.name,
                source.contents,
                ", ".join(source.sets),
                f"{source.records:,}",
                f"{source.created_at:%Y-%m-%d %H:%M}",
                source.imported_by or "command line",
            )
            table.add_row(*(Text(printable(str(cell))) for cell in cells))
        Console(file=self.stdout._out, width=1000).print(table)
