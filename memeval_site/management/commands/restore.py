from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotations.management.base import WorkbenchCommand
from memeval_site.operations.backups import restore_backup


class Command(WorkbenchCommand):
    help = "Load a backup of this or an earlier version, into either kind of database."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("file", metavar="FILE")
        add("--replace", action="store_true", help="discard the studies and accounts that are here")

    def handle(self, *, file: str, replace: bool, **options: Any) -> None:
        manifest, copy = restore_backup(Path(file), replace=replace)
        if copy:
            self.warn(f"The database as it was is in {copy}.")
        made = f"{manifest.created_at:%Y-%m-%d %H:%M} UTC"
        self.stdout.write(f"Restored the backup of {made} {manifest.contents}")
