"""What a capture's models offer a system, and what a capture costs."""

import json
from contextlib import closing

import openai
import pytest
from django.core.management import CommandError

from diagnostics.capture.adapter import Models
from diagnostics.capture.library import Gateway
from diagnostics.capture.plan import Dataset
from diagnostics.capture.systems.openclaw import MemoryFiles
from diagnostics.core.llm.failures import CallFailed, StopSignal
from diagnostics.management.commands.capture import connect
from tests.diagnostics.capture.inputs import locomo, model, saved
from tests.real_data import ROOT
from tests.scripted_server import Response, error, in_turn
from tests.systems.writer import tool_calls

ASKED = [{"role": "user", "content": "Which?"}]
SCHEMA = {"type": "object", "properties": {"breed": {"type": "string"}}}


@pytest.fixture
def models(request, server):
    settings = {"provider": getattr(request, "param", "openai"), "key_env": "", "reply_tokens": 9}
    stop = StopSignal()
    with connect("answering", "m", stop, base_url=server.url, **settings) as connection:
        yield Models(connection, connection, stop)


@pytest.mark.parametrize(
    ("models", "mode"), [("openai", "json_schema"), ("qwen", "json_object")], indirect=["models"]
)
def test_a_schema_reaches_the_model_in_its_own_dialect(server, models, mode):
    server.script = in_turn("Sorry.", '```json\n{"breed": "pug"}\n```')
    assert json.loads(models.chat(ASKED, schema=SCHEMA)) == {"breed": "pug"}
    assert server.requests[1].body["response_format"]["type"] == mode
    assert "breed" in json.dumps(server.requests[1].body)


def test_embeddings_go_ten_at_a_time(server, models):
    server.script = model
    assert len(models.embed(["word"] * 23)) == 23
    assert [len(request.body["input"]) for request in server.requests] == [10, 10, 3]


def test_a_systems_own_client_gets_tool_calls_retries_and_a_failure_that_stays(server, models):
    server.script = in_turn(error(500), tool_calls(("save", {"fact": "pug"})), error(400))
    tools = [{"type": "function", "function": {"name": "save"}}]
    with (
        closing(Gateway(models)) as gateway,
        openai.OpenAI(base_url=gateway.url, api_key=gateway.key) as client,
    ):
        [chunk] = client.chat.completions.create(
            model="theirs", messages=ASKED, tools=tools, stream=True
        )
        assert chunk.choices[0].delta.tool_calls[0].function.name == "save"
        with pytest.raises(openai.AuthenticationError):
            client.with_options(api_key="guess").chat.completions.create(model="m", messages=ASKED)
        with pytest.raises(openai.BadRequestError):
            client.chat.completions.create(model="m", messages=ASKED)
    assert [request.model for request in server.requests] == ["m"] * 3
    with pytest.raises(CallFailed):
        models.check()


def test_a_dry_run_estimates_and_a_cap_pauses(captures, tmp_path):
    options = (
        saved(tmp_path / "l.json", locomo()),
        "--system",
        "summary",
        "--prices",
        0,
        100,
        "--reply-tokens",
        100,
    )
    captures.run(*options, "--dry-run")
    assert "Roughly 5 calls" in captures.out.getvalue()
    assert (captures.server.requests, captures.folder.exists()) == ([], False)
    with pytest.raises(CommandError, match=r"could cost up to 0\.01"):
        captures.run(*options, "--cap", 0.022)
    assert len(captures.server.requests) == 3
    captures.run(*options)
    assert len(captures.cases("summary")) == 3


def test_a_judges_settings_apply_and_are_recorded(captures, tmp_path):
    more = ("--temperature", 0.5, "--extra-body", '{"seed": 1}')
    captures.run(saved(tmp_path / "l.json", locomo()), "--system", "summary", *more)
    assert {(r.body["temperature"], r.body["seed"]) for r in captures.server.requests} == {(0.5, 1)}
    assert "temperature=0.5" in captures.cases("summary")[0].setup.retrieval


def test_an_agent_may_answer_by_itself_and_the_printed_imports_take_every_set(
    captures, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(ROOT / "docs/examples")
    file = saved(tmp_path / "l.json", locomo())
    captures.run(file, "--system", "summary")
    captures.run(file, "--system", "keyword_memory:Fixed")
    assert captures.server.requests == []
    assert captures.cases("keywords")[0].response == "Noor: I adopted a greyhound."
    assert captures.out.getvalue().count("import_traces my-run") == 2


def test_longmemevals_sessions_are_read_in_time_order(tmp_path):
    dates = ["2023/05/20 (Sat) 14:21", "2023/05/20 (Sat) 02:21", "2022/11/02 (Wed) 23:00"]
    question = {
        "question_id": "a",
        "question": "Which?",
        "answer": "Pug",
        "question_type": "multi-session",
    }
    haystack = {
        "haystack_dates": dates,
        "haystack_session_ids": list("xyz"),
        "haystack_sessions": [[{"role": "user", "content": name}] for name in "xyz"],
    }
    [dialogue] = Dataset(saved(tmp_path / "l.json", question | haystack)).dialogues()
    assert [turn.text for turn in dialogue.turns] == list("zyx")


def test_a_files_entries_keep_their_identity(tmp_path):
    files = MemoryFiles(tmp_path, ["*.md"])
    (tmp_path / "a.md").write_text(
        "# May\n- Noor has a greyhound\n  called Pip\n- Ivo rows\n\nThey met at school."
    )
    before = {entry.text: entry for entry in files.read()}
    (tmp_path / "a.md").write_text("- Quite new\n- Noor has a dog called Pip")
    (tmp_path / "b.md").write_text("1. Ivo rows")
    assert before["Noor has a greyhound called Pip"][1:4:2] == ("May", range(2, 4))
    assert [entry.id for entry in files.read()] == ["entry-4", "entry-1", "entry-2"]


def test_a_file_that_is_too_long_shows_only_its_start_and_its_end(tmp_path):
    files = MemoryFiles(tmp_path, ["*.md"])
    (tmp_path / "a.md").write_text("- Noor rows\n- Ivo paints\n- Pip barks\n- Ada sings\n")
    files.read()
    assert len(files.shortened("a.md", 48, 17, 11)) == 4
    assert [(entry.id, entry.text) for entry in files.shortened("a.md", 47, 17, 11)] == [
        ("entry-1", "Noor rows"),
        ("entry-2", "Ivo"),
        ("entry-4", "Ada sings"),
    ]
    assert files.shortened("absent.md", 47, 17, 11) == []


@pytest.mark.parametrize(
    "reply", ['Here it is:\n```json\n{"breed": "pug"}\n```', '{"breed": "pug"}\nHope that helps.']
)
def test_json_is_found_among_the_words_of_a_server_that_ignores_the_format(server, models, reply):
    server.script = in_turn(reply)
    assert models.chat(ASKED, schema=SCHEMA) == '{"breed": "pug"}'


def test_the_schema_is_one_more_part_of_a_message_in_parts(server, models):
    server.script = in_turn({"breed": "pug"})
    part = {"type": "text", "text": "Which?"}
    models.chat([{"role": "user", "content": [part]}], schema=SCHEMA)
    first, second = server.requests[0].body["messages"][0]["content"]
    assert (first, "breed" in second["text"]) == (part, True)


def test_an_address_that_is_no_model_is_not_taken_for_an_outage(captures, tmp_path):
    captures.server.script = in_turn(Response("<h1>Sign in</h1>"))
    with pytest.raises(CommandError, match="Remove the cause first"):
        captures.run(saved(tmp_path / "l.json", locomo()), "--system", "summary")


class Wraps:
    """Like a library with a client of its own, it turns any failed call into its own error."""

    name, version, retrieval = "wraps", "1", "none"

    def __init__(self, context):
        self.models = context.models

    def ingest(self, turns):
        with (
            closing(Gateway(self.models)) as gateway,
            openai.OpenAI(base_url=gateway.url, api_key=gateway.key) as client,
        ):
            client.chat.completions.create(model="m", messages=ASKED)

    def search(self, question):
        return []

    def close(self):
        pass


def test_a_dialogue_that_an_outage_elsewhere_stops_is_not_blamed(captures, tmp_path):
    waits = (error(429, headers={"Retry-After": seconds}) for seconds in ("60", "86400"))
    captures.server.script = in_turn(*waits)
    file = saved(tmp_path / "l.json", locomo("a"), locomo("b"))
    with pytest.raises(CommandError, match="When the server answers again"):
        captures.run(file, "--system", f"{__name__}:Wraps", "--concurrency", 2)
    assert "Left out" not in captures.err.getvalue()
