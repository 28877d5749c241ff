from typing import Any

from django.core.management import CommandParser

from annotations.core.importing.kinds import Holds
from annotations.core.importing.traces.results.mapping import parse_fields
from annotations.core.probes.marks import Condition
from annotations.management.importing import ImportCommand, add_reading_arguments, formats_of
from annotations.selectors.records import reading_options
from annotations.services.imports.staging import DEFAULT_SET
from annotations.services.imports.trace_sets import SetChoice
from annotations.services.imports.traces import import_traces


class Command(ImportCommand):
    help = "Import traces, or any harness's results, as cases. All of them go in, or none."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("--set", metavar="NAME", help=f"the trace set ({DEFAULT_SET})")
        add("--system", metavar="S", default="", help="the memory system")
        add("--base-model", metavar="M", default="", help="the model that answered")
        add_reading_arguments(parser)
        add("--condition", choices=list(map(str, Condition)), help="for the audit")
        add("--group", metavar="NAME", default="", help="the sets that the audit compares it with")
        add("--dry-run", action="store_true", help="report, and write nothing")
        add("--skip-invalid", action="store_true", help="leave out bad and conflicting records")

    def handle(self, *, study: str, dry_run: bool, skip_invalid: bool, **options: Any) -> None:
        into = SetChoice(
            DEFAULT_SET if options["set"] is None else options["set"],
            options["system"],
            options["condition"] or "",
            options["group"],
            options["base_model"],
            named=options["set"] is not None,
        )
        reading = reading_options(
            study, options["records"], parse_fields(options["field"]), options["right"]
        )
        with self.reading(Holds.TRACES, options["files"], reading) as inputs:
            report = import_traces(
                study=study, inputs=inputs, into=into, dry_run=dry_run, skip_invalid=skip_invalid
            )
        heading = f"Cases for {study}/{into.name} ({formats_of(inputs)})"
        self.tell(report, f"Dry run, nothing written. {heading}" if dry_run else heading)
