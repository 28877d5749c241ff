"""Many annotators at once. A label's time runs from saving it to having the next case."""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from sqlite3 import connect
from subprocess import Popen
from urllib.request import urlopen

import psutil

from benchmarks.visitors import ApiAnnotator, PageAnnotator
from benchmarks.workload import (
    CASES,
    REPEATS,
    SIZE,
    STUDY,
    Row,
    add_people,
    copied_traces,
    database_of,
    has_command,
    import_labels,
    p95,
    scratch_installation,
    sized,
)
from tests.installation import Installation
from tests.real_data import ROOT
from tests.servers import Postgres, Redis, free_port, wait_until

WAYS = {"page": PageAnnotator, "API": ApiAnnotator}
CHECKING = "from annotations.models import Study; Study.objects.update(check_rate={})"
OVERFILLED = """SELECT count(*) FROM annotations_case WHERE required_labels <
    (SELECT count(*) FROM annotations_label WHERE case_id = annotations_case.id {})"""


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


def embedded(way: str, check_rate: int = 0) -> Iterator[Row]:
    """A version without checks labels the same study without them."""
    with scratch_installation() as installation:
        traces, keys = copied_traces(installation.home, sized(CASES))
        installation.run("import_traces", STUDY, traces)
        checking = check_rate and has_command("new_round")
        for name in ("first", "second") if check_rate else ():
            import_labels(installation, keys[: len(keys) // 10], name)
        if checking:
            installation.run("shell", "--no-imports", "--command", CHECKING.format(check_rate))
        people, server = add_people(installation, "annotator", 20), installation.serve()
        team, process = [WAYS[way](server.url, each) for each in people], psutil.Process(server.pid)
        label_together(team, seconds=SIZE.get())
        for _ in range(REPEATS):
            started, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
            times = label_together(team, seconds=5 * SIZE.get())
            each = (time.perf_counter() - started) * 1000 / len(times)
            cpu = (sum(process.cpu_times()[:2]) - cpu) * 1000 / len(times)
            with closing(connect(database_of(installation))) as database:
                query = OVERFILLED.format("AND NOT is_check" if checking else "")
                assert database.execute(query).fetchone() == (0,), "A case has too many labels."
            checks = f", with {check_rate}% checks" * bool(check_rate)
            yield Row(
                f"20 annotators without pauses, by {way}{checks}",
                "",
                f"{each:.2f} ms a label ({cpu:.2f} ms of CPU), {1000 / each:.0f} labels/s",
                most_ratio=1.1,
            )


@contextmanager
def team_servers() -> Iterator[tuple[Installation, Postgres, Redis]]:
    with ExitStack() as stack:
        stack.callback((postgres := Postgres()).remove)
        stack.callback((redis := Redis()).stop)
        servers = {"DATABASE_URL": postgres.url(), "REDIS_URL": redis.url}
        yield stack.enter_context(scratch_installation(**servers)), postgres, redis


@contextmanager
def gunicorn(installation: Installation) -> Iterator[Popen]:
    port = free_port()
    web = installation.start(
        *f"memeval_site.wsgi --bind 127.0.0.1:{port} --preload --threads 4 --workers 3".split(),
        "--no-control-socket",
        program=(sys.executable, "-m", "gunicorn"),
        cwd=ROOT,
    )
    web.url = f"http://127.0.0.1:{port}"
    try:
        wait_until(partial(urlopen, f"{web.url}/healthz"), ignoring=OSError)
        yield web
    finally:
        web.terminate()
        web.wait()


def team() -> Iterator[Row]:
    with team_servers() as (installation, _, _), ExitStack() as stack:
        installation.run("import_traces", STUDY, copied_traces(installation.home, CASES)[0])
        web = stack.enter_context(gunicorn(installation))
        people, url = add_people(installation, "annotator", 100), web.url
        installation.worker()
        for way, annotator in WAYS.items():
            times = label_together([annotator(url, each) for each in people], 30, interval=5)
            yield Row(
                f"100 annotators at one label per 5 s, team set-up, by {way}",
                "p95 under 200 ms",
                f"p95 {p95(times):.0f} ms",
                p95(times) < 200,
            )
