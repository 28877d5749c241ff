"""The findings pages of a study with 50 sets of 300 cases, a third of them with gold."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from benchmarks.visitors import Visitor
from benchmarks.workload import REPEATS, STUDY, Row, add_people, scratch_installation, sized, timed

SETS = 50
PAGES = (
    "",
    "evaluator/",
    "runs/",
    "profiles/",
    "sets/",
    "sets/?section=run",
    "corrected/",
    "methods/",
)
BUILD = f"""
import random
from annotations.services.studies import create_study
from tests.builders import add_cases, record
from tests.diagnostics.reports import give_gold, shuffled
draw, study = random.Random(0), create_study(slug={STUDY!r})
for number in range(sets):
    records = [record(f"q{{n}}", response=draw.choice(["Greyhound", "Dog"])) for n in range(300)]
    cases = shuffled(add_cases(study, records, trace_set=f"set-{{number}}"))[:100]
    give_gold(cases, draw.choices(["correct", "1.1", "2.1", "3.1", "4.2"], k=100))
"""


def many_sets() -> Iterator[Row]:
    with scratch_installation() as installation:
        installation.run("shell", "--no-imports", "--command", f"sets = {sized(SETS)}{BUILD}")
        installation.run("evaluate", STUDY, "--strategy", "tracer")
        [person] = add_people(installation, "researcher", 1)
        visitor, found = Visitor(installation.serve().url, person), []
        for page in PAGES:
            fetch = partial(visitor.send, "GET", f"/admin/diagnostics/findings/{STUDY}/{page}")
            size = len(fetch().encode())
            found.append((median(timed(fetch) for _ in range(REPEATS)) / 1000, page, size))
    (seconds, page, _), largest = max(found), max(size for *_, size in found)
    yield Row(
        f"The slowest findings page, {sized(SETS)} sets of 300 cases",
        "1 s, 300 kB",
        f"{seconds:.2f} s ({page or 'summary'}); the largest has {largest / 1000:.0f} kB",
        seconds < 1 and largest <= 300_000,
    )
