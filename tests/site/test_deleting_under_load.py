"""Deletions in a real installation."""

import json
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

from tests.builders import record


def add_set(installation, name, count):
    file = installation.home / f"{name}.jsonl"
    file.write_text("".join(record(f"{name}{n}").model_dump_json() + "\n" for n in range(count)))
    installation.run("import_traces", "pets", file, "--set", name)


def test_a_backup_says_that_it_holds_a_deletion_and_later_rows_leave_room_for_it(installation):
    add_set(installation, "a", 2)
    (installation.home / "l.csv").write_text("source_key,label\na1,2.3\n")
    installation.run("import_labels", "pets", "l.csv", "--annotator", "zoe")
    history = installation.run("export", "pets", "history").stdout
    installation.run("delete", "pets", "--set", "a", "--yes")
    assert "taken back: the set 'a' (pets)" in installation.run("backup", "b.zip").stdout
    assert "the set 'a'" in installation.run("restore", "b.zip", "--replace").stdout
    add_set(installation, "b", 3)
    installation.run("undelete", "pets")
    assert installation.run("export", "pets", "history").stdout == history
    assert len(installation.run("export", "pets", "traces").stdout.splitlines()) == 5


def test_annotators_get_no_server_error_during_a_deletion(installation):
    add_set(installation, "a", 400)
    tokens = [
        installation.run("add_user", name, "--study", "pets", "--role", "annotator", "--token")
        for name in ("ann", "bob")
    ]
    address = installation.serve().url.removeprefix("http://")
    deleting = installation.start("delete", "pets", "--set", "a", "--yes")

    def work(token):
        def send(method, path, body=None):
            connection = HTTPConnection(address)
            headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
            connection.request(method, f"/api/v1/{path}", body, headers)
            reply = connection.getresponse()
            statuses.add(reply.status)
            return reply.read() if reply.status == 200 else None

        statuses = set()
        while deleting.poll() is None:
            if given := send("POST", "studies/pets/next/"):
                send("PUT", f"cases/{json.loads(given)['case']['id']}/label/", '{"label":"2.3"}')
        return statuses

    with ThreadPoolExecutor(4) as pool:
        found = pool.map(work, [each.stdout.split()[-1] for each in tokens] * 2)
        assert {200} <= set().union(*found) <= {200, 204, 404, 409}
    assert deleting.returncode == 0, deleting.log.read_text()
