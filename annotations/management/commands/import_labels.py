from typing import Any

from django.core.management import CommandParser

from annotations.core.importing.labels import open_label_files
from annotations.management.importing import ImportCommand
from annotations.services.imports.labels import import_labels


class Command(ImportCommand):
    help = "Import MemEval label files or label tables, as gold or as one annotator's work."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        whose = parser.add_mutually_exclusive_group(required=True)
        whose.add_argument("--gold", action="store_true", help="settle the cases with them")
        whose.add_argument("--annotator", metavar="NAME", help="store them as this person's")
        parser.add_argument("--set", metavar="NAME", help="the trace set that they judge")
        parser.add_argument(
            "--create-cases", action="store_true", help="admit labels that have no trace"
        )
        parser.add_argument(
            "--skip-invalid", action="store_true", help="leave out bad and conflicting labels"
        )

    def handle(self, *, study: str, annotator: str | None, **options: Any) -> None:
        with self.reading(open_label_files, options["files"]) as inputs:
            report = import_labels(
                study=study,
                inputs=inputs,
                annotator=annotator,
                trace_set=options["set"],
                create_missing=options["create_cases"],
                skip_invalid=options["skip_invalid"],
            )
        self.tell(
            report,
            {"new": report.added, "of them on new cases without a trace": report.created_cases},
            heading=f"Labels by {annotator} for {study}" if annotator else f"Gold for {study}",
        )
