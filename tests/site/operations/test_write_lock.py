"""While something holds SQLite's write lock. The tests use the embedded database in any run."""

import sqlite3
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest

from tests.installation import Installation
from tests.servers import free_port, wait_until
from tests.site.load import CASES, Site, seed

AFTER_A_TIMEOUT = """
import sqlite3
from django.db import OperationalError, connection, transaction
from annotations.models import Study

connection.settings_dict["OPTIONS"]["timeout"] = 0.05
connection.close()
other = sqlite3.connect(connection.settings_dict["NAME"])
other.execute("BEGIN IMMEDIATE")
cursors, create_cursor = [], connection.create_cursor
connection.create_cursor = lambda name=None: cursors.append(create_cursor()) or cursors[-1]
try:
    with transaction.atomic():
        pass
except OperationalError as error:
    print(error)
try:
    cursors[0].execute("SELECT 1")
except sqlite3.ProgrammingError as error:
    print(error)
print(connection.connection.execute("PRAGMA busy_timeout").fetchone())
other.rollback()
with transaction.atomic():
    print(Study.objects.update(name="Renamed"))
"""

INSERT_BEHIND_A_WRITER = """
import sqlite3, threading
from django.db import connection
from annotations.models import Case, Claim
from annotations.services.bulk import insert_rows

case = Case.objects.first()
other = sqlite3.connect(connection.settings_dict["NAME"], check_same_thread=False)
other.execute("BEGIN IMMEDIATE")
threading.Timer(0.2, other.rollback).start()
insert_rows(Claim, [{"case": case.pk, "source": case.source_id, "kind": "trace"}])
print(Claim.objects.filter(kind="trace").delete()[0])
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("locked"))
    made = Site(installation, seed(installation), free_port())
    installation.serve("serve", "--port", made.port)
    yield made
    installation.stop()


@contextmanager
def write_lock(site):
    with closing(sqlite3.connect(site.installation.home / "memeval.sqlite3")) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


def test_reads_are_answered_however_many_writes_wait(site):
    token = {"Authorization": f"Token {site.people['tokens']['ann']}"}
    assert site.browse("/studies/pets/label/").status == 200
    cases = [name for (name,) in site.query("SELECT public_id FROM annotations_case LIMIT 40")]
    saves = [HTTPConnection("127.0.0.1", site.port, timeout=60) for _ in cases]
    with write_lock(site):
        for case, save in zip(cases, saves, strict=True):
            headers = token | {"Content-Type": "application/json"}
            save.request("PUT", f"/api/v1/cases/{case}/label/", '{"label": "2.3"}', headers)
        for path in ("/studies/pets/", "/studies/pets/label/", "/static/css/site.css", "/healthz"):
            assert site.browse(path).status == 200
        assert site.send("GET", "/api/v1/studies/", **token).status == 200
    for save in saves:
        with closing(save):
            assert save.getresponse().status == 200


def test_a_write_that_gave_up_leaves_nothing_for_the_garbage_collector(site):
    done = site.installation.run("shell", "--no-imports", "--command", AFTER_A_TIMEOUT)
    assert done.stdout.splitlines() == [
        "database is locked",
        "Cannot operate on a closed cursor.",
        "(0,)",
        "1",
    ]


def test_inserting_many_rows_waits_for_the_lock(site):
    done = site.installation.run("shell", "--no-imports", "--command", INSERT_BEHIND_A_WRITER)
    assert done.stdout == "1\n"


def test_the_server_completes_a_label_import_that_was_killed(site, tmp_path):
    file = tmp_path / "gold.csv"
    file.write_text("source_key,label\n" + "".join(f"q{n + 1},1.1\n" for n in range(CASES)))
    importer = site.installation.start("import_labels", "pets", file, "--gold")
    wait_until(lambda: site.count("annotations_gold"))
    importer.kill()
    importer.wait()
    export = site.browse("/studies/pets/export/?kind=gold&format=csv")
    assert len(export.text.splitlines()) == CASES + 1
