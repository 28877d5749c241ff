from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotations.selectors.snapshot import study_snapshot
from annotations.services.studies import find_study
from diagnostics.core.report.render.text import brief_text, report_text
from diagnostics.core.report.rows import DEFAULT_PRECISION
from diagnostics.core.report.sections.topics import all_sections, main_sections, provenance_of
from diagnostics.document import report_html
from diagnostics.forms.report import ScopeForm
from diagnostics.management.figures import FiguresCommand
from diagnostics.selectors.report.rows import findings_of
from diagnostics.selectors.report.scope import Only
from diagnostics.selectors.runs import default_run


class Command(FiguresCommand):
    help = "Print a study's findings: gold, how far runs match it, and where each system fails."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("study")
        add("--run", metavar="NAME", help="add this run in full, and what rests on its verdicts")
        add("--set", metavar="NAME", help="default: all sets")
        add("--release", metavar="NAME", help="default: current gold")
        add("--baseline", metavar="NAME", help="the set that the others are compared with")
        add("--only", action="append", choices=Only.values, help="keep only such cases")
        add("--category", action="append", metavar="C", help="once for each that you want")
        add("--dialogue", action="append", metavar="NAME", help="once for each that you want")
        add("--metadata", metavar="NAME=VALUE", help="keep only cases whose metadata has it")
        add("--full", action="store_true", help="print every table, not only the main ones")
        add("--html", type=Path, metavar="FILE", help="also write the report as one file")
        add(
            "--precision",
            type=float,
            metavar="POINTS",
            help=f"the wanted half-width of corrected shares; default: {DEFAULT_PRECISION:g}",
        )

    def handle(self, *, study: str, as_json: bool, html: Path | None, **options: Any) -> None:
        found = find_study(study)
        scope = ScopeForm(found, options).scope
        with study_snapshot(found):
            findings = findings_of(scope, may_run_long=True)
            if as_json:
                self.write_json(findings.report().as_json())
                if not html:
                    return
            lacking = findings.spot_checked or len(findings.leading_profiles) < len(findings.sets)
            if lacking and not scope.run and (run := default_run(found)):
                findings = findings_of(replace(scope, run=run), may_run_long=True)
            provenance, full = provenance_of(findings), options["full"]
            sections = all_sections(findings) if html or full else []
            shown = sections if full else list(main_sections(findings))
        if html:
            self.write_html(html, report_html(f"Findings: {found.name}", provenance, sections))
        if not as_json:
            once = replace(provenance, caveats=[*provenance.caveats, *findings.run_caveats])
            self.stdout.write((report_text if full else brief_text)(once, shown))
