from typing import Any

from django.core.management import CommandParser

from annotations.services.studies import find_study
from diagnostics.core.audit.sections import audit_sections
from diagnostics.core.report.layout import Provenance
from diagnostics.core.report.render.text import report_text
from diagnostics.management.figures import FiguresCommand
from diagnostics.selectors.audit import audit_study


class Command(FiguresCommand):
    help = "Print a study's sycophancy audit: whether memory makes a model side with the user."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("study")
        add("--run", metavar="NAME", help="is used for cases without gold; default: the newest")

    def handle(self, *, study: str, run: str | None, as_json: bool, **options: Any) -> None:
        audit = audit_study(find_study(study), run)
        if as_json:
            self.write_json(audit.model_dump(mode="json"))
        else:
            provenance = Provenance(audit.study, audit.caveats)
            self.stdout.write(report_text(provenance, audit_sections(audit), "Sycophancy audit"))
