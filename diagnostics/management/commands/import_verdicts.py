from typing import Any

from django.core.management import CommandParser

from annotations.core.errors import Refused
from annotations.core.importing.files import UserFile
from annotations.management.base import file_paths
from annotations.management.importing import ImportCommand
from annotations.models import TraceSet
from annotations.selectors.studies import find_trace_set
from annotations.services.imports.staging import DEFAULT_SET
from annotations.services.studies import find_study
from diagnostics.selectors.runs import RunProgress, find_run
from diagnostics.services.verdict_import import import_verdicts


class Command(ImportCommand):
    help = "Read MemEval's single, voting or discussion results as a run."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("--run", required=True, metavar="NAME")
        add("--set", dest="set_name", metavar="NAME", help="default: the study's only set")
        add("--create-cases", action="store_true", help="admit verdicts that have no trace")
        add("--skip-invalid", action="store_true", help="leave out rows that fit no case")

    def handle(self, *, study: str, files: list[str], run: str, **options: Any) -> None:
        report = import_verdicts(
            study=study,
            trace_set=_set_name(study, options["set_name"], options["create_cases"]),
            create_cases=options["create_cases"],
            name=run,
            files=[UserFile.at(path) for path in file_paths(files)],
            skip_invalid=options["skip_invalid"],
        )
        if failed := RunProgress(find_run(find_study(study), run)).unscored:
            report.summary = f"{failed:,} of the run's verdicts are failed calls, and are unscored."
        self.tell(report, f"Run {run}", "verdicts added")


def _set_name(slug: str, name: str | None, create: bool) -> str:
    if create and (name or not TraceSet.objects.filter(study__slug=slug).exists()):
        return name or DEFAULT_SET
    study = find_study(slug)
    if name:
        return find_trace_set(study, name).name
    sets = list(study.trace_sets.all())
    if len(sets) != 1:
        known = ", ".join(each.name for each in sets) or "none; import traces first"
        raise Refused(f"Name the trace set with --set. The study's sets: {known}.")
    return sets[0].name
