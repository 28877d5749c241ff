import pytest

from diagnostics.services.evaluators import judge_client
from tests.scripted_server import ScriptedServer


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch, tmp_path_factory):
    """Each new client would spend 30 ms on loading them, and scripted servers need none."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path_factory.getbasetemp()))


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("diagnostics.core.llm.failures.FIRST_WAIT", 0.0001)
    monkeypatch.setattr(judge_client, "SLOT_POLL_SECONDS", 0.005)
    monkeypatch.setattr("diagnostics.services.evaluators.judge_client.WATCH_SECONDS", 0.005)
