import json
from argparse import ArgumentParser
from typing import Any

from django.template.loader import render_to_string

from annotations.management.base import WorkbenchCommand
from annotations.selectors.agreement import annotator_figures, rounds_of
from annotations.selectors.dashboard import hours_table
from annotations.services.studies import find_study


class Command(WorkbenchCommand):
    help = "Print the agreement of each round, and each annotator's figures and flags."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        rounds = rounds_of(study := find_study(options["study"]))
        people, weeks = list(annotator_figures(study, rounds)), list(hours_table(study).rows)
        for each in people:
            own = (float(hours or 0) for name, *_, hours in weeks if name == each["name"])
            each["hours"] = round(sum(own), 2)
        if options["json"]:
            keys = ("name", "open", "cases", "kappa")
            listed = [{key: getattr(each, key) for key in keys} for each in rounds]
            text = json.dumps({"rounds": listed, "annotators": people}, indent=2, default=str)
        else:
            text = render_to_string("agreement/quality.txt", {"rounds": rounds, "people": people})
        self.stdout.write(text.strip())
