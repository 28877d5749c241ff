"""A double of A-mem, written from its documented behaviour."""

import json
import os
import sys
from contextlib import suppress
from types import ModuleType, SimpleNamespace

import openai
import pytest
from django.core.management import CommandError

from diagnostics.capture.plan import Dataset
from tests.diagnostics.capture.inputs import locomo, saved
from tests.scripted_server import error, in_turn
from tests.systems.writer import Writer

FORMAT = {
    "type": "json_schema",
    "json_schema": {"name": "response", "schema": {"type": "object"}, "strict": True},
}
SYSTEM_MESSAGE = {"role": "system", "content": "The double wants JSON."}


class Controller:
    def __init__(self, api_key):
        self.server = {"api_key": api_key, "base_url": os.environ.get("OPENAI_BASE_URL")}

    def get_completion(self, prompt, response_format):
        assert self.server["base_url"], "it would call OpenAI"
        with openai.OpenAI(**self.server) as client:
            messages = [SYSTEM_MESSAGE, {"role": "user", "content": prompt}]
            reply = client.chat.completions.create(
                model="theirs", messages=messages, response_format=response_format
            )
        return reply.choices[0].message.content


class AgenticMemorySystem:
    """It retags its oldest notes at every evolution, and swallows its model's errors."""

    def __init__(self, llm_backend, api_key):
        self.memories, self.llm_controller = {}, SimpleNamespace(llm=Controller(api_key))

    def add_note(self, content, time):
        key = f"n{len(self.memories)}"
        note = SimpleNamespace(id=key, content=content, keywords=[], tags=[], links=[], context="")
        with suppress(Exception):
            if self.memories:
                reply = json.loads(self.llm_controller.llm.get_completion(content, FORMAT))
                note.links.extend(reply["suggested_connections"])
                for old, tags in zip(
                    self.memories.values(), reply["new_tags_neighborhood"], strict=False
                ):
                    old.tags[:] = tags
        self.memories[key] = note
        return key

    def search_agentic(self, query, k):
        return [{"id": note.id, "content": note.content} for note in self.memories.values()][:k]


@pytest.fixture
def options(tmp_path):
    return saved(tmp_path / "l.json", locomo()), "--system", "a-mem"


@pytest.fixture
def writer(captures, options, monkeypatch):
    double = ModuleType("agentic_memory.memory_system")
    double.AgenticMemorySystem = AgenticMemorySystem
    monkeypatch.setitem(sys.modules, double.__name__, double)
    monkeypatch.setattr("diagnostics.capture.systems.a_mem.installed", lambda *_: "0.0.1")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    captures.server.script = Writer("a-mem", next(Dataset(options[0]).dialogues()).turns)
    return captures.server.script


def test_a_retag_is_no_write_from_the_turn_that_caused_it(captures, options, writer):
    captures.run(*options)

    dog, move, _ = captures.cases("a-mem")
    assert [write.event.text for write in move.trace.initial_writes()] == [
        "Noor: We moved to Porto."
    ]
    assert writer.misattributed(dog.trace.memories) == []


def test_links_and_the_latest_tags_are_recorded(captures, options, writer):
    captures.run(*options, "--concurrency", 2)

    first, second, _ = captures.cases("a-mem")[0].trace.memories
    assert [(e.operation, e.attributes) for e in first.events] == [
        ("add", {}),
        ("update", {"tags": "tag1"}),
    ]
    assert (second.events[1].operation, second.events[1].attributes) == ("link", {"links": "n0"})
    assert "one dialogue at a time" in captures.err.getvalue()


def test_its_system_message_and_strict_reach_the_model(captures, options, writer):
    captures.run(*options)

    sent = writer.written[0][0].body
    assert (sent["messages"][0], sent["response_format"]) == (SYSTEM_MESSAGE, FORMAT)
    assert "OPENAI_BASE_URL" not in os.environ


def test_an_error_that_it_swallows_leaves_the_dialogue_out(captures, options, writer):
    captures.server.script = in_turn(error(400))
    with pytest.raises(CommandError, match="Cases not written: 3"):
        captures.run(*options)


def test_without_the_library_it_says_what_to_install(captures, options):
    with pytest.raises(CommandError, match=r"pip install git\+https://github.com/agiresearch"):
        captures.run(*options)
