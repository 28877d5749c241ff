"""100 annotators, an upload and a panel run, while a web process, a worker and Redis die in turn.

MEMEVAL_TEST_DATA=path/to/data python -m benchmarks.soak [SECONDS]
"""

import json
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from itertools import cycle

import psutil
import psycopg
import requests

from benchmarks.commands import numbered_traces
from benchmarks.judges import scripted_judge
from benchmarks.load import gunicorn, team_servers
from benchmarks.visitors import ApiAnnotator, PageAnnotator
from benchmarks.workload import STUDY, add_people
from tests.scripted_server import ScriptedServer

CASES, UPLOADED, ANNOTATORS, AT_ONCE = 7_000, 2_000, 100, 40
SECONDS_A_LABEL, SECONDS_A_REPLY, KILLS = 5, 5, 9
LABELLED = """SELECT annotator_id, public_id FROM annotations_historyentry AS entry
    JOIN annotations_label AS label ON (label.case_id, annotator_id) = (entry.case_id, actor_id)
    JOIN annotations_case ON annotations_case.id = label.case_id WHERE kind = 'labelled'"""


def label_until(end: float, annotator: ApiAnnotator | PageAnnotator) -> list[tuple[int, str]]:
    """The labels that were acknowledged. A failed request is sent again, as a person would."""
    acknowledged = []
    while time.monotonic() < end:
        time.sleep(random.uniform(0, 2 * SECONDS_A_LABEL))
        try:
            if not hasattr(annotator, "case"):
                annotator.begin()
            case = annotator.case
            annotator.label()
            acknowledged.append((annotator.person["id"], case))
        except (OSError, HTTPException, RuntimeError):
            annotator.connection.close()
    return acknowledged


def soak(seconds: float) -> None:
    with (
        team_servers() as (installation, postgres, redis),
        ScriptedServer(scripted_judge, SECONDS_A_REPLY) as judges,
    ):
        installation.run(
            "import_traces", STUDY, numbered_traces(installation.home / "t.jsonl", CASES)
        )
        people = add_people(installation, "annotator", ANNOTATORS)
        [researcher] = add_people(installation, "researcher", 1)
        vote = [
            "evaluate",
            STUDY,
            "--strategy",
            "voting",
            "--concurrency",
            AT_ONCE,
            "--limit",
            int(seconds * 0.7),
        ]
        for name in "abc":
            installation.run("add_judge", name, "--model", name, "--base-url", judges.url)
            vote += ["--judge", name]
        more = numbered_traces(installation.home / "more.jsonl", UPLOADED)
        workers = [installation.worker(), installation.worker()]
        with gunicorn(installation) as web, ThreadPoolExecutor(ANNOTATORS) as pool:
            run, end = installation.start(*vote), time.monotonic() + seconds
            kinds = cycle((ApiAnnotator, PageAnnotator))
            labelling = [
                pool.submit(label_until, end, next(kinds)(web.url, each)) for each in people
            ]
            for turn in range(KILLS):
                time.sleep(seconds / (KILLS + 1))
                if turn == 1:
                    upload(web.url, researcher, more)
                if turn % 3 == 0:
                    random.choice(psutil.Process(web.pid).children()).kill()
                elif turn % 3 == 1:
                    workers.pop(0).kill()
                    workers.append(installation.worker())
                else:
                    redis.stop()
                    time.sleep(5)
                    redis.start()
            acknowledged = [each for person in labelling for each in person.result()]
            assert run.wait(seconds) == 0, run.log.read_text()
        with psycopg.connect(postgres.url()) as database:
            stored = Counter(database.execute(LABELLED))
            [(cases,)] = database.execute(
                "SELECT sum(open + disputed + gold) FROM annotations_tally"
            )
            [(lost,)] = database.execute(
                "SELECT count(*) FROM diagnostics_call WHERE status = 'lost'"
            )
    sent = Counter(json.dumps(request.body) for request in judges.requests)
    repeated, wrong = sent.total() - len(sent), sum(stored[each] != 1 for each in acknowledged)
    print(f"{len(acknowledged):,} labels acknowledged, {wrong} of them missing or stored twice.")
    print(f"{sent.total():,} calls, {repeated} of them repeated; {lost} were in flight at a kill.")
    print(f"{cases - CASES:,} of {UPLOADED:,} uploaded cases are in.")
    sys.exit(bool(wrong) or repeated > lost or cases != CASES + UPLOADED)


def upload(url: str, person: dict, path) -> None:
    with path.open("rb") as file:
        requests.post(
            f"{url}/api/v1/studies/{STUDY}/uploads/",
            files={"files": file},
            data={"kind": "traces", "trace_set": "more"},
            headers={"Authorization": f"Token {person['token']}"},
            timeout=120,
        ).raise_for_status()


if __name__ == "__main__":
    soak(float(sys.argv[1]) if len(sys.argv) > 1 else 600)
