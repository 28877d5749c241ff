import gc
import os
import shutil
import signal

import pytest
from django.conf import settings as django_settings
from django.test import Client
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from hypothesis.internal.conjecture import providers

from annotations.services.accounts import create_token
from annotations.services.jobs import run_job, shutting_down
from annotations.services.studies import create_study
from memeval_site.celery import app as celery_app
from tests.builders import member
from tests.installation import Installation
from tests.servers import Postgres, Redis

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
hypothesis_settings.load_profile("seeded")
# Hypothesis would also draw the literals of every loaded module, so that any edit, or another
# order of the tests, would give other examples. No setting turns that off.
providers._get_local_constants = lambda: providers._local_constants


def pytest_xdist_auto_num_workers():
    # One more than there are cores, since tests often wait for a lease, a server or the disk.
    return (os.cpu_count() or 1) + 1


def pytest_collection_modifyitems(items):
    # It takes longest by far. If it started late, the other workers would have nothing to do.
    items.sort(key=lambda item: item.name != "test_no_page_has_a_serious_violation")


def pytest_collection_finish():
    # A suite started in the background ignores Ctrl+C, and its commands would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The test libraries fill the heap, and the collector would go through it again and again.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("MEMEVAL_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"No test may skip here. {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def no_worker_in_this_process():
    """Once a command's own worker has stopped, no later test could run a job."""
    yield
    stopped = shutting_down.is_set()
    shutting_down.clear()
    assert not stopped, (
        "Use tests.diagnostics.runs.evaluate, or run the command in an Installation."
    )


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture
def redis_server():
    server = Redis()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    database = django_settings.DATABASES["default"]
    if django_settings.POSTGRESQL:
        database["PORT"] = request.getfixturevalue("postgres").port
    else:
        shutil.copy(request.getfixturevalue("migrated"), database["TEST"]["NAME"])


@pytest.fixture(scope="session")
def django_db_keepdb():
    """SQLite's database is a copy that needs no migrating."""
    return not django_settings.POSTGRESQL


@pytest.fixture(scope="session")
def migrated(request, tmp_path_factory):
    """A database to copy, since migrating one for each test is slow: a file, or a name."""
    home = tmp_path_factory.mktemp("migrated")
    if not django_settings.POSTGRESQL:
        # The first command builds the tables from the models, which is quicker than `migrate`.
        Installation(home).run("shell", "--no-imports", "--command", "pass")
        return home / "memeval.sqlite3"
    server = request.getfixturevalue("postgres")
    name = server.create_database()
    Installation(home, DATABASE_URL=server.url(name)).run("migrate")
    return name


@pytest.fixture
def installation(request, tmp_path, migrated):
    """An empty installation on the kind of database that the suite is running on."""
    made = Installation(tmp_path / "home", MEMEVAL_JOB_LEASE_SECONDS="3")
    if django_settings.POSTGRESQL:
        server = request.getfixturevalue("postgres")
        made.environment["DATABASE_URL"] = server.url(server.create_database(migrated))
    else:
        shutil.copy(migrated, made.home)
    yield made
    made.stop()


@pytest.fixture
def study(db):
    study = create_study(slug="pets", name="Pets")
    study.withhold_aids = False  # Otherwise chance would decide which pages have highlights.
    study.save()
    return study


@pytest.fixture
def ann(study):
    return member(study, "ann", "annotator")


@pytest.fixture
def bob(study):
    return member(study, "bob", "annotator")


@pytest.fixture
def judy(study):
    return member(study, "judy", "adjudicator")


@pytest.fixture
def rhea(study):
    return member(study, "rhea", "researcher")


@pytest.fixture
def client_of():
    def signed_in(access):
        client = Client()
        client.force_login(access.user, "django.contrib.auth.backends.ModelBackend")
        return client

    return signed_in


@pytest.fixture
def api_of():
    def with_token(access):
        token = create_token(user=access.user, name="test")
        return Client(headers={"Authorization": f"Token {token}"})

    return with_token


@pytest.fixture
def woken(monkeypatch):
    """Stands in for the broker, with no worker behind it. It lists the jobs that were sent."""
    sent = []
    monkeypatch.setattr(celery_app, "send_task", lambda name, args, **options: sent.extend(args))
    return sent


@pytest.fixture
def instant_worker(monkeypatch):
    """Stands in for the broker and a worker: a job runs as soon as it is sent."""
    monkeypatch.setattr(celery_app, "send_task", lambda name, args, **options: run_job(*args))
