from typing import Any

from django.core.management.base import CommandParser

from annotations.core.errors import Refused, printable
from annotations.management.base import WorkbenchCommand
from annotations.selectors.studies import held_under
from annotations.services.deletion.holding import purge
from annotations.services.studies import find_study
from diagnostics.services.deletion import delete, find_target, plan_deletion


class Command(WorkbenchCommand):
    help = "Delete a set, a run or a study, or undo an import. It first says what would go."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", metavar="STUDY")
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("--set", metavar="NAME", help="a trace set, with its labels and verdicts")
        what.add_argument("--run", metavar="NAME", help="a run, with its verdicts")
        what.add_argument("--import", metavar="ID", help="an import, as `imports` lists it")
        what.add_argument("--all", action="store_true", help="the whole study")
        what.add_argument("--purge", action="store_true", help="what its deletions hold, for good")
        parser.add_argument("--yes", action="store_true", help="delete it")

    def handle(self, *, study: str, yes: bool, **options: Any) -> None:
        if options["purge"]:
            self.purge(study, yes)
            return
        target = find_target(find_study(study), options)
        plan = delete(target=target) if yes else plan_deletion(target)
        losses = ", ".join(plan.losses) or "nothing else"
        verb = "Deleted" if yes else "This would delete"
        for line in (f"{verb} {plan.what}, with {losses}.", *plan.notes):
            self.stdout.write(printable(line))
        self.stdout.write(f"For 30 days, `memeval undelete {study}` brings it back.")
        if not yes:
            raise Refused("Nothing was deleted. Add --yes to delete it.")

    def purge(self, study: str, yes: bool) -> None:
        held = held_under(study)
        if yes:
            purge(held)
        for deletion in held:
            self.stdout.write(printable(f"{'Purged' if yes else 'This would purge'} {deletion}."))
        if not yes:
            raise Refused("Nothing was purged. Add --yes to remove it for good.")
