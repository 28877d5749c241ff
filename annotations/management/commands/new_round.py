from argparse import ArgumentParser
from typing import Any

from annotations.management.base import WorkbenchCommand
from annotations.services.rounds import RELABEL, cases_to_relabel, open_round
from annotations.services.studies import find_study


class Command(WorkbenchCommand):
    help = "Close a study's open round, which fixes its agreement, and open the next."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("study")
        add("name", help="of the new round")
        add("--relabel", choices=list(RELABEL), default="none", help="send these cases back")
        add("--cases", nargs="+", default=[], metavar="ID", help="send these back as well")
        add("--limit", type=int, metavar="N", help="only the round's first N cases")
        add("--labels-per-case", type=int, metavar="N", help="default: the study's setting")
        add("--dry-run", action="store_true", help="report, and change nothing")

    def handle(self, *, study: str, relabel: str, dry_run: bool, **options: Any) -> None:
        found = find_study(study)
        asked = {name: options[name] for name in ("name", "limit", "labels_per_case")}
        chosen = cases_to_relabel(found, relabel, options["cases"])
        sent = open_round(study=found, relabel=chosen, dry_run=dry_run, **asked)
        done = "Dry run, nothing changed." if dry_run else f"Opened the round {found.round_name!r}."
        self.stdout.write(f"{done} {sent}")
