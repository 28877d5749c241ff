from typing import Any

from django.core.management import CommandParser

from annotations.management.base import find_study
from diagnostics.core.report.render.text import report_text
from diagnostics.core.report.statistics.correction import DEFAULT_PRECISION
from diagnostics.forms.report import ScopeForm
from diagnostics.management.figures import FiguresCommand
from diagnostics.selectors.report.sections import all_sections, provenance_of


class Command(FiguresCommand):
    help = "Print a study's findings: gold, how far runs match it, and where each system fails."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("--run", metavar="NAME", help="add this run in full, and what rests on its verdicts")
        add("--set", metavar="NAME", help="default: all sets")
        add("--release", metavar="NAME", help="default: current gold")
        add(
            "--precision",
            type=float,
            metavar="POINTS",
            help=f"the wanted half-width of corrected shares; default: {DEFAULT_PRECISION:g}",
        )

    def handle(self, *, study: str, as_json: bool, **options: Any) -> None:
        analysis = ScopeForm(find_study(study), options).analysis()
        if as_json:
            self.write_json(analysis.report().as_json())
        else:
            self.stdout.write(report_text(provenance_of(analysis), all_sections(analysis)))
