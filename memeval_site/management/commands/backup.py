from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotations.management.base import WorkbenchCommand
from memeval_site.operations.backups import write_backup


class Command(WorkbenchCommand):
    help = "Write every study and account to one file. People can go on labelling."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="a zip file; an older backup is replaced")

    def handle(self, *, file: str, **options: Any) -> None:
        self.stdout.write(f"Wrote {file} {write_backup(Path(file)).contents}")
