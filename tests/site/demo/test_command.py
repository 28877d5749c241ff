import queue
import socket
import sqlite3
from contextlib import closing, nullcontext
from types import SimpleNamespace

import psutil
import pytest
from django.core.management import CommandError, call_command

from memeval_site.management.commands import demo
from memeval_site.operations import server
from tests.installation import Installation
from tests.servers import free_port, wait_until
from tests.site.visitor import Visitor, printed_passwords

DEMO = ("demo", "--port", 0, "--no-browser")


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture
def quick_demo(monkeypatch, settings, tmp_path):
    """The command with no study behind it, returning once it has a port and has said so."""

    def create_server(application, *, sockets, **options):
        return SimpleNamespace(run=sockets[0].close)

    settings.MEMEVAL_HOME = tmp_path / "demo"
    settings.ALLOWED_HOSTS = list(settings.ALLOWED_HOSTS)
    monkeypatch.setattr(demo, "connection", SimpleNamespace(vendor="sqlite"))
    monkeypatch.setattr(demo, "prepare_demo", lambda: dict.fromkeys(demo.THINGS_TO_TRY, "secret"))
    monkeypatch.setattr(server, "create_server", create_server)
    monkeypatch.setattr(server, "local_worker", nullcontext)
    monkeypatch.setattr(server.signal, "signal", lambda *arguments: None)


def test_two_starts_at_once_share_one_demo_and_keep_clear_of_real_data(tmp_path, request):
    real_database = socket.create_server(("127.0.0.1", 0))
    request.addfinalizer(real_database.close)
    address = f"127.0.0.1:{real_database.getsockname()[1]}"
    installation = Installation(
        tmp_path, DATABASE_URL=f"postgresql://me@{address}/real", REDIS_URL=f"redis://{address}"
    )
    request.addfinalizer(installation.stop)
    (tmp_path / "memeval.sqlite3").write_text("real work")
    installation.hash_quickly()

    first = installation.start(*DEMO)
    second = installation.serve(*DEMO)
    passwords = printed_passwords(second)
    wait_until(lambda: first.poll() is not None or "http://" in first.log.read_text())
    assert first.poll() is None, first.log.read_text()

    assert printed_passwords(first) == passwords
    assert list(passwords) == ["annotator", "adjudicator", "researcher"]
    for name, password in passwords.items():
        page, _ = Visitor(second).sign_in(name, password).get("/")
        assert "Demo: memory faults" in page
    sockets = psutil.Process(second.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    with closing(sqlite3.connect(tmp_path / "demo" / "memeval.sqlite3")) as database:
        count = "SELECT count(*) FROM diagnostics_verdict"
        assert database.execute(count).fetchone() == (80,)
    assert (tmp_path / "memeval.sqlite3").read_text() == "real work"
    real_database.setblocking(False)
    with pytest.raises(BlockingIOError):
        real_database.accept()


def test_it_refuses_to_run_in_a_real_installation():
    with pytest.raises(CommandError, match="Start the demo with `memeval demo`"):
        call_command("demo")


def test_it_takes_the_usual_port_and_opens_a_browser_there(quick_demo, monkeypatch):
    opened = queue.Queue()
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(demo.webbrowser, "open", opened.put)
    monkeypatch.setattr(demo, "USUAL_PORT", free_port())
    call_command("demo")
    assert opened.get(timeout=10) == f"http://127.0.0.1:{demo.USUAL_PORT}/"


def test_it_finds_a_free_port_when_the_usual_is_taken(quick_demo, monkeypatch, taken_port, capsys):
    monkeypatch.setattr(demo, "USUAL_PORT", taken_port)
    call_command("demo", "--no-browser")
    printed = capsys.readouterr().out
    assert "http://127.0.0.1:" in printed
    assert f":{taken_port}/" not in printed


def test_it_refuses_a_chosen_port_that_is_taken(quick_demo, taken_port):
    with pytest.raises(CommandError, match=f"Cannot listen on 127.0.0.1:{taken_port}"):
        call_command("demo", "--no-browser", port=taken_port)
