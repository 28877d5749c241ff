from typing import Any

from django.core.management import CommandParser

from annotations.core.errors import printable
from annotations.core.importing.kinds import Holds
from annotations.management.importing import ImportCommand
from annotations.services.imports.labels import import_labels


class Command(ImportCommand):
    help = "Import MemEval label files or label tables, as gold or as one annotator's work."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        whose = parser.add_mutually_exclusive_group(required=True)
        whose.add_argument("--gold", action="store_true", help="settle the cases with them")
        whose.add_argument("--annotator", metavar="NAME", help="store them as this person's")
        whose.add_argument(
            "--each-annotator",
            action="store_true",
            help="store each as the annotator's that its row names",
        )
        add = parser.add_argument
        add("--set", metavar="NAME", help="the trace set that they judge")
        add("--create-cases", action="store_true", help="admit labels that have no trace")
        add("--skip-invalid", action="store_true", help="leave out bad and conflicting labels")

    def handle(self, *, study: str, annotator: str | None, **options: Any) -> None:
        with self.reading(Holds.LABELS, options["files"]) as inputs:
            report = import_labels(
                study=study,
                inputs=inputs,
                annotator=annotator,
                each_annotator=options["each_annotator"],
                trace_set=options["set"],
                create_missing=options["create_cases"],
                skip_invalid=options["skip_invalid"],
            )
        people = ", ".join(report.annotators) if options["each_annotator"] else annotator
        whose = "Gold" if options["gold"] else f"Labels by {printable(people or 'nobody')}"
        self.tell(report, f"{whose} for {study}")
