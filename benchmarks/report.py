"""How long findings take on 15,400 cases, each with two labels and three runs' verdicts.

    python -m benchmarks.report

One of the runs is a vote of three judges. The study is built through the import commands, in a
temporary folder, once as one trace set and once as ten.
"""

import csv
import json
import os
import random
import time
from collections.abc import Callable
from functools import partial
from io import StringIO
from pathlib import Path
from statistics import median

import django
from django.core.management import call_command
from django.test import Client

from benchmarks.coverage import CELLS, LABEL_OF
from benchmarks.workload import CASES, scratch_installation
from tests.installation import Installation

REPEATS = 3
CATEGORIES = ("single-hop", "multi-hop", "temporal", "open-domain")
TOPICS = ("evaluator", "runs", "profiles", "sets", "corrected")


def command(*arguments: object) -> None:
    call_command(*map(str, arguments), stdout=StringIO(), stderr=StringIO())


def add_set(folder: Path, study: str, name: str, size: int) -> None:
    draw = random.Random(name)
    cells = draw.choices(CELLS, k=size)
    with (traces := folder / "traces.jsonl").open("w") as file:
        for number in range(size):
            case = {
                "id": f"0_{number}",
                "question": f"What did Ann say about her plans on day {number}?",
                "reference_answer": "That she would adopt a greyhound",
                "response": "That she would adopt a dog.",
                "category": CATEGORIES[number % len(CATEGORIES)],
            }
            print(json.dumps(case), file=file)
    command("import_traces", study, traces, "--set", name)
    with (labels := folder / "labels.csv").open("w", newline="") as file:
        rows = [(f"0_{number}", LABEL_OF[gold]) for number, (gold, _) in enumerate(cells)]
        csv.writer(file).writerows([("source_key", "label"), *rows])
    for annotator in ("ann", "bob"):
        command("import_labels", study, labels, "--annotator", annotator, "--set", name)
    for run, judges in (("first", ""), ("second", ""), ("vote", "abc")):
        results = [result(number, verdict, judges) for number, (_, verdict) in enumerate(cells)]
        (verdicts := folder / "verdicts.json").write_text(json.dumps(results))
        command("import_verdicts", study, verdicts, "--run", run, "--set", name)


def result(number: int, stage: int, judges: str) -> dict[str, object]:
    said = {"label": LABEL_OF[stage] if stage else None, "reason": "The trace shows it. " * 15}
    votes = [{"used_model": judge, **said} for judge in judges]
    voting = {"voting_details": {"individual_results": votes}} if votes else {}
    return {"conv_id_question_id": f"0_{number}", **said, **voting}


def measure(title: str, work: Callable[[], object]) -> None:
    walls, cpus = [], []
    for _ in range(REPEATS):
        wall, cpu = time.perf_counter(), sum(os.times()[:4])
        work()
        walls.append(time.perf_counter() - wall)
        cpus.append(sum(os.times()[:4]) - cpu)
    print(f"| {title} | {median(walls):.2f} | {median(cpus):.2f} |", flush=True)


def fetch(client: Client, path: str) -> None:
    assert client.get(path).status_code == 200


def measure_study(installation: Installation, sets: int, client: Client) -> None:
    study = f"sets-{sets}"
    for number in range(sets):
        add_set(installation.home, study, f"set-{number}", CASES // sets)
    command("release", study, "v1")
    print(f"\n| {sets} × {CASES // sets:,} cases, median of {REPEATS} | Wall (s) | CPU (s) |")
    print("|---|--:|--:|")
    report = ("report", study, "--run", "vote")
    measure("`report --json`", partial(command, *report, "--json"))
    measure("`report --json --release`", partial(command, *report, "--json", "--release", "v1"))
    measure("`report`", partial(command, *report))
    measure("`report --json` as a new process", partial(installation.run, *report, "--json"))
    for page in (*(f"{topic}/" for topic in TOPICS), "report.html"):
        measure(page, partial(fetch, client, f"/admin/diagnostics/findings/{study}/{page}"))


def main() -> None:
    with scratch_installation() as installation:
        os.environ.clear()
        os.environ.update(installation.environment, DJANGO_SETTINGS_MODULE="memeval_site.settings")
        django.setup()
        from django.contrib.auth.models import User

        command("migrate")
        client = Client(headers={"Host": "localhost"})
        user = User.objects.create_superuser("rhea")
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        for sets in (1, 10):
            measure_study(installation, sets, client)


if __name__ == "__main__":
    main()
