"""Real processes, broken while people label. PostgreSQL's restart is in test_compose."""

import json
import shutil
import signal
from contextlib import ExitStack

import pytest
from django.conf import settings

from tests.installation import Installation
from tests.servers import Postgres, free_port, wait_until
from tests.site.disks import Disk
from tests.site.load import CASES, Labelling, Site, seed, traces

HIDDEN_CASES = (
    "annotations_case WHERE source_id IN (SELECT id FROM annotations_source WHERE NOT published)"
)


@pytest.fixture(scope="module")
def database_server():
    """Not the suite's own, which a full disk would take down with it."""
    server = Postgres() if settings.POSTGRESQL else None
    yield server
    if server:
        server.remove()


@pytest.fixture(scope="module")
def make_site(database_server, tmp_path_factory):
    original = Installation(tmp_path_factory.mktemp("seeded"))
    if database_server:
        template = database_server.create_database()
        original.environment["DATABASE_URL"] = database_server.url(template)
    people = seed(original)

    def copy(home, *, tablespace="pg_default"):
        shutil.copytree(original.home, home)
        installation = Installation(home, MEMEVAL_JOB_LEASE_SECONDS="3")
        if database_server:
            name = database_server.create_database(f"{template} TABLESPACE {tablespace}")
            installation.environment["DATABASE_URL"] = database_server.url(name)
        return Site(installation, people, free_port())

    return copy


@pytest.fixture
def site(make_site, tmp_path):
    made = make_site(tmp_path / "home")
    yield made
    made.installation.stop()


def serve(site):
    return site.installation.serve("serve", "--port", site.port)


def test_killing_the_server_and_an_import_loses_no_label_and_imports_nothing(site, tmp_path):
    file = tmp_path / "traces.jsonl"
    file.write_bytes(traces(2500))
    command = ("import_traces", "pets", file, "--set", "second")
    server = serve(site)
    with Labelling(site) as labelling:
        importer = site.installation.start(*command)
        wait_until(lambda: site.count(HIDDEN_CASES))
        importer.kill()
        assert importer.wait() == -signal.SIGKILL
        labelling.goes_on()
        assert site.count("annotations_case") - site.count(HIDDEN_CASES) == CASES
        assert site.query("SELECT sum(open + gold) FROM annotations_tally") == [(CASES,)]
        assert labelling.unanswered == 0

        site.upload()
        server.kill()
        server.wait()
        serve(site)
        labelling.goes_on()
        site.wait_for_previews()
        wait_until(lambda: site.count("annotations_source") == 1)
        assert site.count("annotations_case") == CASES

        site.installation.run(*command)
        assert (site.count("annotations_case"), site.count(HIDDEN_CASES)) == (CASES + 2500, 0)
    assert (labelling.unanswered > 0, labelling.refusals) == (True, [])


def test_labelling_goes_on_without_redis_and_jobs_resume_when_it_is_back(site, redis_server):
    site.installation.environment["REDIS_URL"] = redis_server.url
    site.installation.worker()
    serve(site)
    wait_until(lambda: site.count("annotations_worker"))
    with Labelling(site) as labelling:
        labelling.goes_on()
        redis_server.stop()
        site.upload()
        labelling.goes_on()
        assert site.send("GET", "/healthz").status == 200
        assert "Redis does not answer" in site.browse("/admin/status/").text
        assert site.query("SELECT state FROM annotations_job") == [("pending",)]
        redis_server.start()
        site.wait_for_previews()
    assert (labelling.unanswered, labelling.refusals) == (0, [])


@pytest.mark.parametrize("may_mount", [True, False], ids=["tmpfs if allowed", "file-size limit"])
def test_a_full_disk_is_explained_and_loses_no_label(
    may_mount, make_site, database_server, tmp_path
):
    with ExitStack() as cleanup:
        disk = Disk(may_mount=may_mount)
        cleanup.callback(disk.remove)
        if database_server and disk.mounted:
            shutil.chown(disk.folder, database_server.user)
            database_server.execute(f"CREATE TABLESPACE small LOCATION '{disk.folder}'")
            site = make_site(tmp_path / "home", tablespace="small")
            name = site.installation.environment["DATABASE_URL"].rpartition("/")[2]
            cleanup.callback(database_server.execute, f"DROP DATABASE {name} WITH (FORCE)")
        else:
            site = make_site(disk.folder / "home")
        cleanup.callback(site.installation.stop)
        server = serve(site)
        writer = (database_server.process, database_server.user) if database_server else (server,)

        with Labelling(site) as labelling:
            labelling.goes_on()
            with disk.full(*writer):
                wait_until(lambda: len(labelling.refusals) >= 5)
            if database_server and not disk.mounted:
                # PostgreSQL stops when it cannot write its log, and relies on being started again.
                database_server.stop()
                database_server.start()
            labelling.goes_on()
            site.upload()
            site.wait_for_previews()

    told = labelling.explanations()
    assert told <= {
        "The server's disk is full",
        "The server cannot write to its disk, which may be full",
        "The database cannot be reached",
    }
    assert any("disk" in each for each in told) or (database_server and not disk.mounted)
    assert labelling.unanswered == 0


def test_rounds_close_while_people_label_and_a_worker_finishes_one_that_was_killed(
    site, redis_server
):
    site.installation.environment["REDIS_URL"] = redis_server.url
    site.installation.worker()
    serve(site)
    with Labelling(site) as labelling:
        labelling.goes_on()
        site.installation.run("new_round", "pets", "2")
        labelling.goes_on()
        closing = site.installation.start("new_round", "pets", "3", "--labels-per-case", 2)
        wait_until(lambda: site.count("annotations_closedround") == 2)
        closing.kill()
        wait_until(lambda: not site.count("annotations_study WHERE changing"))
        labelling.goes_on()
    assert (labelling.unanswered, labelling.refusals) == (0, [])
    # No label slipped into a round after it was counted, and none was counted twice.
    for number, rows in site.query("SELECT number, patterns FROM annotations_closedround"):
        counts = json.loads(rows) if isinstance(rows, str) else rows
        counted = sum(len(pattern[0]) * cases for _, pattern, cases in counts)
        assert counted == site.count(f"annotations_label WHERE round = {number}") > 0
