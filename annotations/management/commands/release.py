from argparse import ArgumentParser
from typing import Any

from annotations.management.base import WorkbenchCommand
from annotations.services.releases import create_release
from annotations.services.studies import find_study


class Command(WorkbenchCommand):
    help = "Freeze a study's gold under a name, and print its data card as Markdown."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("study")
        add("name", help="such as v1.0")
        add("--pseudonymise", action="store_true", help="freeze pseudonyms in place of names")
        add("--without-traces", action="store_true", help="of the archive")

    def handle(self, *, study: str, **options: Any) -> None:
        asked = {name: options[name] for name in ("name", "pseudonymise", "without_traces")}
        release = create_release(study=find_study(study), **asked)
        self.stdout.write(release.data_card.markdown())
