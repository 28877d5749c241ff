"""What people wait for while a large change is written to the embedded database."""

import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.scale import import_labels, timed
from benchmarks.visitors import PageAnnotator, Visitor
from benchmarks.workload import (
    STUDY,
    Row,
    add_people,
    copied_traces,
    cost_of,
    p95,
    scratch_installation,
)

LABELS = 20_000
SAVING_ANNOTATORS = 6


def times_during(work: Callable[[], object], requests: list[Callable[[], object]]) -> list[list]:
    """The milliseconds of each request, which is repeated for as long as the work lasts."""
    with ThreadPoolExecutor(len(requests) + 1) as pool:
        working = pool.submit(work)

        def repeat(request: Callable[[], object]) -> list[float]:
            times = []
            while not working.done():
                time.sleep(random.uniform(0, 1))
                times.append(timed(request))
            return times

        times = list(pool.map(repeat, requests))
        working.result()
    return times


def save(annotator: PageAnnotator) -> None:
    try:
        annotator.label()
    except RuntimeError as error:
        # The case on screen was in the set that is being deleted.
        if "404" not in str(error).split():
            raise
        annotator.begin()


def stalls() -> Iterator[Row]:
    with scratch_installation() as installation:
        traces, keys = copied_traces(installation.home, LABELS)
        installation.run("import_traces", STUDY, traces)
        [researcher] = add_people(installation, "researcher", 1)
        people = add_people(installation, "annotator", SAVING_ANNOTATORS)
        url = installation.serve().url
        team = [PageAnnotator(url, person) for person in people]
        for annotator in team:
            annotator.begin()
        dashboard = partial(Visitor(url, researcher).send, "GET", f"/studies/{STUDY}/")
        command = partial(cost_of, installation)
        works = {
            "an import of traces": partial(
                command, "import_traces", STUDY, traces, "--set", "more"
            ),
            "a deletion": partial(command, "delete", STUDY, "--set", "more", "--yes"),
            "an import of labels": partial(import_labels, installation, keys, "guest", dissent=20),
            "a tracer run": partial(command, "evaluate", STUDY, "--strategy", "tracer"),
            "a report": partial(command, "report", STUDY, "--run", "tracer"),
        }
        for name, work in works.items():
            reads, *saves = times_during(work, [dashboard, *(partial(save, each) for each in team)])
            waits = [each for own in saves for each in own]
            measured = f"p95 {p95(waits):,.0f} ms; the dashboard at most {max(reads):,.0f} ms"
            yield Row(f"Saving a label during {name}", "p95 150 ms", measured, p95(waits) <= 150)
