import json
from typing import Any

from django.core.management import CommandParser

from annotations.management.base import WorkbenchCommand, find_study
from diagnostics.core.exhibits.audit import audit_sections
from diagnostics.core.exhibits.layout import Provenance
from diagnostics.core.exhibits.text import report_text
from diagnostics.selectors.audit import audit_study


class Command(WorkbenchCommand):
    help = "Print a study's sycophancy audit: whether memory makes a model side with the user."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("study")
        add("--run", metavar="NAME", help="speaks where gold is silent; default: newest verdicts")
        add("--json", action="store_true", dest="as_json")

    def handle(self, *, study: str, run: str | None, as_json: bool, **options: Any) -> None:
        audit = audit_study(find_study(study), run)
        if as_json:
            self.stdout.write(json.dumps(audit.model_dump(mode="json"), indent=2, allow_nan=False))
        else:
            provenance = Provenance(audit.study, audit.caveats)
            self.stdout.write(report_text(provenance, audit_sections(audit), "Sycophancy audit"))
