import pytest

from diagnostics.services import calling
from tests.scripted_server import ScriptedServer


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(calling, "FIRST_WAIT", 0.0001)
    monkeypatch.setattr(calling, "SLOT_POLL_SECONDS", 0.005)
    monkeypatch.setattr("diagnostics.services.crew.WATCH_SECONDS", 0.005)
