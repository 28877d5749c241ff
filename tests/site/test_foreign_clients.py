"""Clients and machines that differ from the usual ones."""

import json
import sys
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.builders import record
from tests.real_data import ROOT
from tests.servers import free_port, wait_until


def test_gunicorn_asks_for_the_length_of_a_chunked_body(installation):
    port = free_port()
    options = ("--bind", f"127.0.0.1:{port}", "--no-control-socket", "memeval_site.wsgi")
    server = installation.start(*options, program=(sys.executable, "-m", "gunicorn"), cwd=ROOT)

    def status(*chunks):
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("POST", "/api/v1/studies/", iter(chunks), encode_chunked=True)
        return connection.getresponse().status

    try:
        wait_until(lambda: "Booting worker" in server.log.read_text())
        assert (status(b'{"slug": "pets"}'), status()) == (411, 401)
    finally:
        server.terminate()
        server.wait()


SIGN_IN = """
from django.contrib.auth.models import User
from django.test import Client
from annotations.services.accounts import create_token
client, user = Client(), User.objects.create_user("ann")
client.force_login(user, "django.contrib.auth.backends.ModelBackend")
print(client.session.session_key, create_token(user=user, name="test"))
"""
LIMIT_FILES = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4_000_000,) * 2)"


def test_the_embedded_server_keeps_a_large_body_only_for_a_signed_in_upload(installation):
    session, token = installation.run("shell", "--no-imports", "-c", SIGN_IN).stdout.split()
    # This server cannot write a file of 4 MB, and drops a connection that makes it try.
    serve = f"{LIMIT_FILES}; from memeval_site.cli import main; main()"
    installation.program = (sys.executable, "-c", serve)
    address = installation.serve().url.removeprefix("http://")

    def status(path, body=b" " * 8_000_000, **headers):
        with closing(HTTPConnection(address, timeout=60)) as connection:
            kind = {"Content-Type": "multipart/form-data; boundary=x"}
            connection.request("POST", path, body, kind | headers)
            return connection.getresponse().status

    assert status("/accounts/login/") == 413
    assert status("/accounts/login/", iter([b" " * 1_000_000] * 8)) == 413
    assert status("/studies/pets/imports/", Cookie="memeval_session=expired12345") == 413
    assert status("/api/v1/studies/pets/uploads/", Authorization="Token revoked") == 401
    for known in ({"Cookie": f"memeval_session={session}"}, {"Authorization": f"Token {token}"}):
        assert status("/accounts/login/", **known, **{"Content-Type": "text/plain"}) == 413
        with pytest.raises(ConnectionError):
            status("/api/v1/studies/pets/uploads/", **known)


def test_results_are_utf_8_whatever_the_locale(installation):
    traces = installation.home / "猫.jsonl"
    traces.write_text(record(question="猫は?").model_dump_json(), encoding="utf-8")
    installation.environment["PYTHONIOENCODING"] = "cp1252"
    assert "pets/猫" in installation.run("import_traces", "pets", traces, "--set", "猫").stdout
    installation.run("evaluate", "pets", "--strategy", "tracer", "--run", "猫")
    assert "猫" in installation.run("report", "pets", "--run", "猫").stdout
    assert json.loads(installation.run("export", "pets", "traces").stdout)["question"] == "猫は?"
