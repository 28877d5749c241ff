from argparse import ArgumentParser
from typing import Any

from annotations.management.base import WorkbenchCommand
from annotations.services.releases import create_release
from annotations.services.studies import find_study


class Command(WorkbenchCommand):
    help = "Freeze a study's gold under a name, and print its data card as Markdown."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("name", help="such as v1.0")
        parser.add_argument(
            "--pseudonymise", action="store_true", help="freeze pseudonyms in place of names"
        )
        parser.add_argument("--without-traces", action="store_true", help="of the archive")

    def handle(self, *, study: str, **options: Any) -> None:
        asked = {name: options[name] for name in ("name", "pseudonymise", "without_traces")}
        release = create_release(study=find_study(study), **asked)
        self.stdout.write(release.data_card.markdown())
