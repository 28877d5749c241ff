"""Many annotators at once. A label's time runs from saving it to having the next case."""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from sqlite3 import connect
from urllib.request import urlopen

from benchmarks.visitors import ApiAnnotator, PageAnnotator
from benchmarks.workload import (
    CASES,
    STUDY,
    Row,
    add_people,
    copied_traces,
    p95,
    scratch_installation,
)
from tests.real_data import ROOT
from tests.servers import Postgres, Redis, free_port, wait_until

WAYS = {"page": PageAnnotator, "API": ApiAnnotator}
OVERFILLED = """SELECT count(*) FROM annotations_case WHERE required_labels <
    (SELECT count(*) FROM annotations_label WHERE case_id = annotations_case.id)"""


def label_together(team: list, seconds: float, interval: float = 0) -> list[float]:
    """Each label's milliseconds. Any error ends the benchmark."""
    for annotator in team:
        annotator.begin()
    start = time.perf_counter()

    def work(position: int) -> list[float]:
        times, due = [], start + interval * position / len(team)
        while max(due, time.perf_counter()) < start + seconds:
            time.sleep(max(due - time.perf_counter(), 0))
            asked = time.perf_counter()
            team[position].label()
            times.append((time.perf_counter() - asked) * 1000)
            due += interval
        return times

    with ThreadPoolExecutor(len(team)) as pool:
        return [each for times in pool.map(work, range(len(team))) for each in times]


def embedded() -> Iterator[Row]:
    with scratch_installation() as installation:
        installation.run("import_traces", STUDY, copied_traces(installation.home, CASES)[0])
        people, url = add_people(installation, "annotator", 20), installation.serve().url
        for way, annotator in WAYS.items():
            started = time.perf_counter()
            times = label_together([annotator(url, person) for person in people], seconds=20)
            rate = len(times) / (time.perf_counter() - started)
            with closing(connect(installation.home / "memeval.sqlite3")) as database:
                [(overfilled,)] = database.execute(OVERFILLED)
            yield Row(
                f"20 annotators without pauses, embedded, by {way}",
                "40 labels/s, p95 under 750 ms, none overfilled",
                f"{rate:.0f} labels/s, p95 {p95(times):.0f} ms, {overfilled} overfilled",
                rate >= 40 and p95(times) < 750 and not overfilled,
            )


def team() -> Iterator[Row]:
    with ExitStack() as stack:
        postgres, redis, port = Postgres(), Redis(), free_port()
        stack.callback(postgres.remove)
        stack.callback(redis.stop)
        servers = {"DATABASE_URL": postgres.url(), "REDIS_URL": redis.url}
        installation = stack.enter_context(scratch_installation(**servers))
        installation.run("import_traces", STUDY, copied_traces(installation.home, CASES)[0])
        people, url = add_people(installation, "annotator", 100), f"http://127.0.0.1:{port}"
        installation.worker()
        web = installation.start(
            *f"memeval_site.wsgi --bind 127.0.0.1:{port} --preload --threads 4 --workers 3".split(),
            "--no-control-socket",
            program=(sys.executable, "-m", "gunicorn"),
            cwd=ROOT,
        )
        stack.callback(web.wait)
        stack.callback(web.terminate)
        wait_until(partial(urlopen, f"{url}/healthz"), ignoring=OSError)
        for way, annotator in WAYS.items():
            times = label_together([annotator(url, each) for each in people], 30, interval=5)
            yield Row(
                f"100 annotators at one label per 5 s, team set-up, by {way}",
                "p95 under 200 ms",
                f"p95 {p95(times):.0f} ms",
                p95(times) < 200,
            )
