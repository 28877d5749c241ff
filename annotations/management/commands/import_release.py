from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.management.base import WorkbenchCommand
from annotations.selectors.gold import gold_progress
from annotations.services.releases import import_archive


class Command(WorkbenchCommand):
    help = "Make a new study from a release's archive, with the same gold and agreement."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", metavar="STUDY", help="the new study's slug")
        parser.add_argument("file", metavar="ARCHIVE", type=Path)

    def handle(self, *, study: str, file: Path, **options: Any) -> None:
        cases = gold_progress(import_archive(slug=study, path=file))
        self.stdout.write(
            f"Made the study {study}: {cases.total:,} cases, {cases.gold:,} with gold."
        )
