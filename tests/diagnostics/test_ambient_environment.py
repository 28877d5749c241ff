"""What the OpenAI library reads from the environment reaches only the address it is meant for."""

from dataclasses import replace

import pytest

from annotations.core.errors import Refused
from diagnostics.core.llm import providers
from diagnostics.core.llm.providers import Provider
from diagnostics.services.judges import check_judge
from tests.builders import add_cases
from tests.diagnostics.runs import add_judge, evaluate
from tests.scripted_server import AMBIENT, Response, ScriptedServer, in_turn

pytestmark = pytest.mark.django_db


@pytest.fixture
def other(monkeypatch):
    """A second server, in an environment full of secrets."""
    for name, value in AMBIENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with ScriptedServer() as other:
        yield other


def secrets(server):
    assert server.requests
    sent = (header for request in server.requests for header in request.headers.items())
    return {name for name, value in sent if "ambient" in value}


def test_a_run_and_a_connection_check_send_a_judge_only_its_own_key(
    server, other, study, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    monkeypatch.setenv("OWN_API_KEY", "own-key")
    check_judge(judge=add_judge(server, "a", key_env="OWN_API_KEY"))
    add_cases(study, 1)
    evaluate(study, "single", "a")
    assert len(server.requests) > 1
    assert secrets(server) == set()
    assert {request.headers["authorization"] for request in server.requests} == {"Bearer own-key"}
    assert other.requests == []


def test_custom_headers_reach_the_gateway_that_the_environment_names(other, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", other.url + "/")
    check_judge(judge=add_judge(other, "a"))
    assert secrets(other) == {"x-gateway-key", "authorization", "user-agent"}


def test_openai_gets_its_account_and_not_the_headers_of_a_gateway(server, other, monkeypatch):
    preset = replace(Provider.OPENAI.preset, base_url=server.url)
    monkeypatch.setitem(providers._PRESETS, Provider.OPENAI, preset)
    monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    check_judge(judge=add_judge(server, "a", provider="openai"))
    assert secrets(server) == {"authorization", "openai-organization", "openai-project"}
    assert server.requests[0].headers["authorization"] == f"Bearer {AMBIENT['OPENAI_API_KEY']}"


def test_custom_headers_do_not_follow_a_redirect(server, other, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.script = in_turn(Response({}, 307, {"Location": f"{other.url}/chat/completions"}))
    with pytest.raises(Refused, match="HTTP 307"):
        check_judge(judge=add_judge(server, "a"))
    assert other.requests == []


@pytest.mark.parametrize("variable", ["http_proxy", "all_proxy"])
def test_a_call_to_this_machine_bypasses_the_proxy(server, other, monkeypatch, variable):
    for name in ("no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, other.url.removesuffix("/v1"))
    check_judge(judge=add_judge(server, "a"))
    assert (len(server.requests), other.requests) == (1, [])
