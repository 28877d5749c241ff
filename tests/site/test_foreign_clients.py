"""Clients and machines that differ from the usual ones."""

import json
import sys
from http.client import HTTPConnection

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


def test_results_are_utf_8_whatever_the_locale(installation):
    traces = installation.home / "猫.jsonl"
    traces.write_text(record(question="猫は?").model_dump_json(), encoding="utf-8")
    installation.environment["PYTHONIOENCODING"] = "cp1252"
    assert "pets/猫" in installation.run("import_traces", "pets", traces, "--set", "猫").stdout
    installation.run("evaluate", "pets", "--strategy", "tracer", "--run", "猫")
    assert "猫" in installation.run("report", "pets", "--run", "猫").stdout
    assert json.loads(installation.run("export", "pets", "traces").stdout)["question"] == "猫は?"
