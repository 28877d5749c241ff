"""What people wait for while a large change is written to the embedded database."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.scale import import_labels, timed
from benchmarks.visitors import PageAnnotator, Visitor
from benchmarks.workload import STUDY, Row, add_people, copied_traces, p95, scratch_installation

LABELS = 20_000
SAVING_ANNOTATORS = 6
"""More than the embedded server has threads for writing."""


def times_during(work: Callable[[], object], requests: list[Callable[[], object]]) -> list[list]:
    """The milliseconds of each request, which is repeated for as long as the work lasts."""
    with ThreadPoolExecutor(len(requests) + 1) as pool:
        working = pool.submit(work)

        def repeat(request: Callable[[], object]) -> list[float]:
            times = []
            while not working.done():
                times.append(timed(request))
                time.sleep(0.5)
            return times

        times = list(pool.map(repeat, requests))
        working.result()
    return times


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
        pages = {"the dashboard": f"/studies/{STUDY}/", "a static file": "/static/css/site.css"}
        reads = [partial(Visitor(url, researcher).send, "GET", path) for path in pages.values()]
        work = partial(import_labels, installation, keys, "guest", dissent=20)
        times = times_during(work, reads + [annotator.label for annotator in team])
    by_name = dict(zip(pages, times, strict=False))
    by_name["saving a label"] = [each for saves in times[len(pages) :] for each in saves]
    for name, waits in by_name.items():
        measured = f"p95 {p95(waits):,.0f} ms, at most {max(waits):,.0f} ms"
        work_done = f"During an import of {LABELS:,} labels: {name}"
        yield Row(work_done, "1 s", measured, max(waits) < 1000)
