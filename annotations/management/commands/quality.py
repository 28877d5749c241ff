import json
from argparse import ArgumentParser
from typing import Any

from django.db.models import Sum
from django.template.loader import render_to_string

from annotations.management.base import WorkbenchCommand
from annotations.management.studies import find_study
from annotations.models import Label
from annotations.selectors.agreement import rounds_of
from annotations.selectors.quality import AnnotatorRecord, annotator_records


class Command(WorkbenchCommand):
    help = "Print the agreement of each round, and each annotator's figures and flags."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        rounds = rounds_of(study := find_study(options["study"]))
        people = annotator_records(study, rounds)
        if not options["json"]:
            context = {"rounds": rounds, "annotators": people}
            self.stdout.write(render_to_string("agreement/quality.txt", context).strip())
            return
        keys = ("name", "open", "cases", "kappa")
        timed = Label.of_all_rounds.filter(case__study=study, seconds__isnull=False)
        hours = dict(timed.values_list("annotator__username").annotate(hours=Sum("seconds") / 3600))
        figures = {
            "rounds": [{key: getattr(each, key) for key in keys} for each in rounds],
            "annotators": [_figures(each, hours.get(each.name, 0)) for each in people],
        }
        self.stdout.write(json.dumps(figures, indent=2, default=vars))


def _figures(person: AnnotatorRecord, hours: float) -> dict[str, object]:
    figures = {name: value for name, value in vars(person).items() if name != "shared"}
    return figures | {"hours": round(hours, 2), "flags": [each.sentence for each in person.flags]}
