"""A cap holds over every call of a capture, and the traces name what the server refused."""

import json

import pytest
from django.core.management import CommandError

from annotations.core.trace import Hit
from tests.diagnostics.capture.inputs import kind_of, locomo, model, saved
from tests.scripted_server import Response, error

SCHEMA = {"type": "object", "properties": {"breed": {"type": "string"}}}
EMBEDS = ("--system", f"{__name__}:Embeds", "--embedding-model", "e")


class Embeds:
    name, version, retrieval = "embeds", "1", "top_k=1"
    own_bill = "Its store sends a bill of its own."

    def __init__(self, context):
        self.models = context.models

    def ingest(self, turns):
        for turn in turns:
            self.models.embed([turn.text * 1000])

    def search(self, question):
        return [Hit(text="Noor has a greyhound")]

    def close(self):
        pass


class Extracts(Embeds):
    def ingest(self, turns):
        asked = [{"role": "user", "content": "Which dog?"}]
        assert "breed" in json.loads(self.models.chat(asked, schema=SCHEMA))


def billing_embeddings(request):
    answer = model(request)
    if kind_of(request) == "embed":
        return Response(answer.body | {"usage": {"prompt_tokens": 5000, "total_tokens": 5000}})
    return answer


@pytest.fixture
def dialogue(tmp_path):
    return saved(tmp_path / "l.json", locomo())


def test_a_cap_covers_embeddings_and_what_it_cannot_cover_is_said_first(captures, dialogue):
    captures.server.script = billing_embeddings
    options = (dialogue, *EMBEDS, "--prices", 0, 0, "--embedding-price", 100, "--cap", 1.2)
    captures.run(*options, "--dry-run")
    assert "Its store sends a bill of its own." in captures.out.getvalue()
    assert "a client of its own" in captures.out.getvalue()

    with pytest.raises(CommandError, match=r"spending cap of 1\.20"):
        captures.run(*options)

    assert len(captures.sent("embed")) == 2
    assert "Spent 1.00 in all" in captures.err.getvalue()


def test_embeddings_cost_as_much_as_a_prompt_until_their_price_is_given(captures, dialogue):
    captures.server.script = billing_embeddings
    with pytest.raises(CommandError, match="spending cap"):
        captures.run(dialogue, *EMBEDS, "--prices", 100, 0, "--cap", 1.2)
    assert len(captures.sent("embed")) == 2


def test_a_resumed_capture_goes_on_from_what_it_had_spent(captures, dialogue):
    options = (dialogue, "--system", "summary", "--prices", 0, 100, "--reply-tokens", 100)
    for calls in (3, 0):
        with pytest.raises(CommandError, match="spending cap"):
            captures.run(*options, "--cap", 0.022)
        assert len(captures.server.requests) == calls
    captures.run(*options, "--cap", 0.04)
    assert "already spent 0.015" in captures.err.getvalue()
    assert "Spent 0.025 in all" in captures.err.getvalue()

    (captures.folder / "summary.jsonl").unlink()
    captures.run(*options, "--cap", 0.04)
    assert "Spent 0.025 in all" in captures.err.getvalue()


def test_a_refused_parameter_is_in_every_case_also_after_a_resume(captures, dialogue):
    def refusing(request):
        if "temperature" in request.body:
            return error(400, message="`temperature` is not supported.")
        return error(401) if locked and "Where did Ivo" in request.text else model(request)

    captures.server.script, locked = refusing, True
    with pytest.raises(CommandError, match="API key"):
        captures.run(dialogue, "--system", "summary")
    locked = False
    captures.run(dialogue, "--system", "summary")

    settings = "every summary, oldest first, turns_per_write=session, refused=temperature"
    assert [case.setup.retrieval for case in captures.cases("summary")] == [settings] * 3


def test_a_server_that_ignores_the_format_finds_the_schema_in_the_prompt(captures, dialogue):
    captures.server.script = lambda request: {"breed" if "breed" in request.text else "dog": "pug"}
    captures.run(dialogue, "--system", f"{__name__}:Extracts")
    assert len(captures.cases("embeds")) == 3
