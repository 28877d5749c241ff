from contextlib import closing, nullcontext
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from annotations.core.errors import Refused
from annotations.core.labelling.guideline import default_guideline
from diagnostics.client import ModelClient
from diagnostics.core.evaluators.plan import JudgeSettings
from diagnostics.core.evaluators.questions import QuestionBuilder
from diagnostics.core.llm.chat import Usage
from diagnostics.core.llm.failures import CallFailed, Remedy, StopSignal, requested_wait
from diagnostics.core.llm.prices import Bill, Prices
from diagnostics.core.llm.providers import Model, Provider
from diagnostics.models.judges import validate_address
from tests.diagnostics.core.evaluators.judging import boat_case
from tests.scripted_server import HANG_UP, Response, completion, error, in_turn

REQUEST = QuestionBuilder(boat_case(), default_guideline(), 100_000).about_whole_trace().request()
KEY = "invented-key-0123456789"


def connect(server, provider="openai", name="m", key_env="", timeout=10):
    model = Model(
        provider=provider, name=name, base_url=server.url, context_tokens=9000, reply_tokens=700
    )
    settings = JudgeSettings(
        name=name, model=model, key_env=key_env, timeout_seconds=timeout, prices=None
    )
    return closing(ModelClient(settings, StopSignal()))


def send(*arguments, **options):
    with connect(*arguments, **options) as client:
        return client.send_once(REQUEST, Bill("m", None, None))


def failure(server, response, provider="openai", **options):
    server.script = in_turn(response)
    with pytest.raises(CallFailed) as raised:
        send(server, provider, **options)
    return raised.value


NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
PLAIN = {"max_tokens": 700, "temperature": 0}


@pytest.mark.parametrize(
    ("provider", "name", "mode", "fields"),
    [
        ("openai", "gpt-4.1", "json_schema", {"max_completion_tokens": 700, "temperature": 0}),
        ("deepseek", "m", "json_object", PLAIN | {"thinking": {"type": "disabled"}}),
        ("qwen", "m", "json_object", PLAIN | {"enable_thinking": False}),
        ("vllm", "m", "json_schema", PLAIN | NO_THINKING),
        ("ollama", "m", "json_schema", PLAIN | {"reasoning_effort": "none"}),
        ("llamacpp", "m", "json_schema", PLAIN | NO_THINKING),
    ],
)
def test_each_provider_is_asked_in_its_own_dialect(server, provider, name, mode, fields):
    send(server, provider, name)
    (request,) = server.requests
    assert request.path == "/v1/chat/completions"
    assert "JSON" in request.text
    assert request.body.pop("response_format")["type"] == mode
    assert len(request.body.pop("messages")) == 2
    assert request.body == {"model": name, **fields}


def test_the_schema_is_one_that_strict_mode_takes(server):
    send(server)
    sent = server.requests[0].body["response_format"]["json_schema"]
    assert sent["strict"] is True
    assert sent["schema"]["additionalProperties"] is False
    assert sent["schema"]["required"] == list(sent["schema"]["properties"])
    assert sent["schema"]["required"][0] == "reasoning"


@pytest.mark.parametrize(
    ("provider", "response", "remedy"),
    [
        ("openai", error(429, "rate_limit_exceeded"), Remedy.SLOW_DOWN),
        ("openai", error(429, "slow_down"), Remedy.SLOW_DOWN),
        ("openai", error(429, type="insufficient_quota"), Remedy.PAUSE),
        ("openai", error(429, "insufficient_quota"), Remedy.PAUSE),
        ("openai", error(429, "credit_balance_exhausted"), Remedy.PAUSE),
        ("openai", error(429, "organization_spend_limit_exceeded"), Remedy.PAUSE),
        ("openai", error(429, "project_spend_limit_exceeded"), Remedy.PAUSE),
        ("openai", error(429, "organization_usage_limit_exceeded"), Remedy.PAUSE),
        ("openai", error(401, "invalid_api_key"), Remedy.PAUSE),
        ("openai", error(403), Remedy.PAUSE),
        ("openai", error(404, "model_not_found"), Remedy.PAUSE),
        ("openai", error(400, "unsupported_parameter"), Remedy.PAUSE),
        ("openai", error(400, "context_length_exceeded"), Remedy.GIVE_UP),
        ("openai", error(408), Remedy.RETRY),
        ("openai", error(409), Remedy.RETRY),
        ("openai", error(500), Remedy.RETRY),
        ("openai", error(500, headers={"x-should-retry": "false"}), Remedy.GIVE_UP),
        ("openai", error(400, headers={"x-should-retry": "true"}), Remedy.RETRY),
        ("openai", Response("<h1>Bad gateway</h1>", 502), Remedy.RETRY),
        ("openai", Response("<h1>Sign in</h1>"), Remedy.RETRY),
        ("openai", Response({"choices": []}), Remedy.RETRY),
        ("openai", HANG_UP, Remedy.RETRY),
        ("openai", completion(None, refusal="I cannot help."), Remedy.GIVE_UP),
        ("openai", completion(None, "length"), Remedy.GIVE_UP),
        ("openai", completion("{}", "content_filter"), Remedy.GIVE_UP),
        ("openai", completion(None, "tool_calls"), Remedy.GIVE_UP),
        ("openai", completion(""), Remedy.GIVE_UP),
        ("deepseek", completion(""), Remedy.RETRY),
        ("deepseek", completion("{", "insufficient_system_resource"), Remedy.RETRY),
        ("deepseek", completion("{", "aborted"), Remedy.RETRY),
        ("deepseek", error(402), Remedy.PAUSE),
        ("deepseek", error(422), Remedy.PAUSE),
        ("qwen", error(429, "insufficient_quota"), Remedy.SLOW_DOWN),
        ("qwen", error(400, "Arrearage"), Remedy.PAUSE),
        ("qwen", error(400, "data_inspection_failed"), Remedy.GIVE_UP),
        ("ollama", error(503), Remedy.RETRY),
        ("ollama", completion("{}", usage={"prompt_tokens": 512}), Remedy.GIVE_UP),
        ("llamacpp", error(400, 400, "exceed_context_size_error"), Remedy.GIVE_UP),
    ],
)
def test_every_failure_has_its_remedy_and_the_sdk_retries_none(server, provider, response, remedy):
    assert failure(server, response, Provider(provider)).remedy is remedy
    assert len(server.requests) == 1


def test_a_silent_server_times_out(server):
    server.delay = 0.3
    assert "in time" in str(failure(server, "{}", timeout=0.05))


def test_it_reads_how_long_the_server_asks_to_wait(server):
    headers = {"Retry-After": "7", "retry-after-ms": "250"}
    assert failure(server, error(429, headers=headers)).wait == 0.25
    assert requested_wait({"retry-after": "7"}) == 7
    soon = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert requested_wait({"retry-after": soon}) == pytest.approx(3600, abs=60)
    assert [requested_wait({"retry-after": text}) for text in ("nan", "-1", "soon")] == [None] * 3


@pytest.mark.parametrize(
    "details",
    [{"prompt_tokens_details": {"cached_tokens": 1000}}, {"prompt_cache_hit_tokens": 1000}],
)
def test_cached_tokens_are_part_of_the_prompt_and_priced_apart(server, details):
    usage = {"prompt_tokens": 3000, "completion_tokens": 100, **details}
    server.script = in_turn(completion("{}", usage=usage))
    counted = send(server).usage
    assert counted == Usage(3000, 100, 1000)
    assert Prices(prompt=2, completion=10, cached=1).of(counted) == pytest.approx(0.006)


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_thinking_is_kept_apart_from_the_reply(server, field):
    server.script = in_turn(completion("{}\0", **{field: "Hmm."}))
    reply = send(server)
    assert (reply.text, reply.thinking) == ("{}", "Hmm.")


def test_the_key_is_sent_and_never_repeated(server, monkeypatch):
    monkeypatch.setenv("TEST_API_KEY", KEY + "\n")
    for status in (400, 401):
        refusal = failure(server, error(status, message=f"Bad: {KEY}"), key_env="TEST_API_KEY")
        assert KEY not in str(refusal)
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_keyless_judge_is_sent_nothing_of_the_openai_account(server, monkeypatch):
    for variable in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(variable, KEY)
    send(server)
    assert KEY not in str(server.requests[0].headers)


@pytest.mark.parametrize("variable", ["PATH", "UNSET_API_KEY", "BROKEN_API_KEY"])
def test_without_a_usable_key_nothing_is_sent(server, monkeypatch, variable):
    monkeypatch.setenv("BROKEN_API_KEY", "two\nlines")
    with pytest.raises(Refused, match="_API_KEY"):
        send(server, key_env=variable)
    assert server.requests == []


@pytest.mark.parametrize(
    ("response", "remedy", "words"),
    [
        (completion("Half a rep", "error"), Remedy.RETRY, "broke off: error"),
        (completion("Half a rep", None), Remedy.RETRY, "no finish reason"),
        (completion("<think>It never ends"), Remedy.GIVE_UP, "empty"),
        (Response([{"error": {"message": "API key not valid."}}], 400), Remedy.PAUSE, "API key"),
        (error(403, message="Your input was flagged."), Remedy.GIVE_UP, "moderation"),
        (
            error(402, message="Needs more credits, or fewer max_tokens."),
            Remedy.PAUSE,
            "reply limit",
        ),
        (error(500, message="input is too large. increase the batch size"), Remedy.PAUSE, "ubatch"),
        (HANG_UP, Remedy.RETRY, "In a container"),
    ],
)
def test_compatible_servers_fail_in_their_own_ways(server, response, remedy, words):
    found = failure(server, response)
    assert (found.remedy, words in str(found)) == (remedy, True)


@pytest.mark.parametrize(
    ("refused", "message"),
    [
        ("temperature", "`temperature` is deprecated for this model."),
        ("response_format", "response_format.type: Input should be 'json_schema'"),
        ("response_format", "This model has no JSON mode."),
    ],
)
def test_an_optional_parameter_that_is_refused_is_left_out(server, refused, message):
    server.script = lambda asked: error(400, message=message) if refused in asked.body else "{}"
    assert send(server).text == "{}"
    assert server.requests[0].body.keys() - server.requests[1].body.keys() == {refused}


@pytest.mark.parametrize(
    "content",
    [
        "<think>Hm.</think>\nCello",
        "Hm.</think>Cello",
        "<thought>Hm.</thought>Cello",
        "Cello<think>Hm.",
    ],
)
def test_thinking_is_taken_out_of_the_text(server, content):
    server.script = in_turn(content)
    reply = send(server)
    assert (reply.thinking, reply.text) == ("Hm.", "Cello")


def test_every_billed_token_is_priced(server):
    details = {"cached_tokens": 100, "cache_write_tokens": 400}
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1510}
    server.script = in_turn(completion("{}", usage=usage | {"prompt_tokens_details": details}))
    cost = Prices(prompt=2, completion=10, cached=1).of(send(server).usage)
    assert cost == pytest.approx((500 * 2 + 100 * 1 + 400 * 2.5 + 510 * 10) / 1e6)


def test_an_address_may_name_an_api_version(server):
    server.url += "?api-version=2024-10-21"
    validate_address(server.url)
    send(server)
    assert server.requests[0].path == "/v1/chat/completions?api-version=2024-10-21"


IN_THE_BODY = Response({"error": {"code": 429, "message": "Rate limited upstream."}})
WITHHELD = Response(
    {
        "choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}],
        "usage": {"prompt_tokens": 900, "completion_tokens": 0},
    }
)


@pytest.mark.parametrize(
    ("response", "remedy", "words"),
    [
        (IN_THE_BODY, Remedy.SLOW_DOWN, "Rate limited upstream"),
        (Response({"error": {"code": 402, "message": "No."}}), Remedy.PAUSE, "is spent"),
        (Response({"error": {"message": "Upstream fell over."}}), Remedy.RETRY, "fell over"),
        (error(402, headers={"Retry-After": "3"}), Remedy.SLOW_DOWN, "under way"),
        (WITHHELD, Remedy.GIVE_UP, "content filter"),
        (error(400, message="Your credit balance is too low."), Remedy.PAUSE, "is spent"),
        (error(422, type="budget_exceeded"), Remedy.PAUSE, "is spent"),
        (error(429, type="budget_exceeded"), Remedy.PAUSE, "is spent"),
    ],
)
def test_gateways_say_their_failures_in_other_places(server, response, remedy, words):
    found = failure(server, response)
    assert (found.remedy, words in str(found)) == (remedy, True)


def test_a_withheld_reply_is_billed_and_embeddings_can_be_rate_limited_too(server):
    server.script = in_turn(WITHHELD, IN_THE_BODY)
    with connect(server) as client:
        with pytest.raises(CallFailed, match="withheld"):
            client.send_once(REQUEST, bill := Bill("m", None, None))
        assert bill.usage == Usage(900, 0)
        with pytest.raises(CallFailed, match="Rate limited"):
            client.embed(["word"], nullcontext)


def test_a_keys_spent_budget_is_not_blamed_on_the_key(server):
    spent = error(400, type="budget_exceeded", message="This API key is over its budget")
    assert str(failure(server, spent)) == (
        "The budget, quota or balance is spent (HTTP 400, budget_exceeded): "
        "This API key is over its budget."
    )
