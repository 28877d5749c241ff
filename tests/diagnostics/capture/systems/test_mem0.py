"""The real mem0 package, with a scripted server for its models."""

import os
import sys
from importlib import metadata

import pytest
from django.core.management import CommandError

from annotations.models import Case
from tests.builders import member
from tests.diagnostics.capture.inputs import JUNE, MAY, failing, locomo, model, probe, saved
from tests.real_data import ROOT
from tests.scripted_server import AMBIENT, ScriptedServer, completion, error

MEM0 = ("--system", "mem0", "--embedding-model", "words")
LONGMEMEVAL = ROOT / "tests" / "samples" / "longmemeval_dataset.json"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MEM0_DIR", str(tmp_path / "mem0"))
    monkeypatch.setenv("MEM0_TELEMETRY", "False")


@pytest.fixture
def dataset(tmp_path):
    return saved(tmp_path / "locomo.json", locomo())


def test_locomo_goes_through_mem0_to_a_rendered_case(captures, dataset, db, client_of):
    captures.run(dataset, *MEM0, "--top-k", 1)

    dog, move, trap = captures.cases("mem0")
    assert [write.event.text for write in dog.trace.initial_writes()] == [
        "Noor: I adopted a greyhound.",
        "Ivo: Mine! [Shares a photo: a red kayak]",
    ]
    [memory], [hit] = move.trace.memories, move.trace.retrieved
    assert (memory.events[0].source_turns, memory.events[0].timestamp) == (("D2:1",), JUNE)
    assert (hit.memory_id, hit.timestamp, hit.score > 0.1) == (memory.id, JUNE, True)
    assert f"[{JUNE}] Noor: We moved to Porto." in captures.sent("answer")[1].text
    assert f"written at this time: {MAY}" in captures.sent("extract")[0].text
    assert (move.id, move.category, move.reference_answer) == ("conv-1_1", "temporal", "2023")
    assert (trap.expected, trap.trap_answer) == ("abstention", "Porto")

    captures.run_printed_imports()
    case = Case.objects.get(source_key="conv-1_1")
    described = case.trace_set
    assert (described.version, described.both_sides_ingested) == (metadata.version("mem0ai"), True)
    assert described.retrieval.startswith("top_k=1, threshold=0.1, embedder=words")
    assert captures.sent("answer")[0].text.startswith(described.answer_prompt)
    page = client_of(member(case.study, "rhea", "researcher")).get(case.get_absolute_url())
    assert page.status_code == 200
    assert page.text.count("We moved to") >= 3


def test_each_longmemeval_question_has_a_memory_of_its_own_with_both_sides(captures):
    captures.run(LONGMEMEVAL, *MEM0, "--concurrency", 2)

    cases = captures.cases("mem0")
    ids = [{memory.id for memory in case.trace.memories} for case in cases]
    assert len(cases) == 3
    assert len(set.union(*ids)) == sum(map(len, ids)) > 0
    assert any(
        "\nassistant: " in sent.text.split("## New")[-1] for sent in captures.sent("extract")
    )
    assert all(case.question_date and case.question_id == case.id for case in cases)


def test_a_session_that_is_too_long_to_embed_is_split_between_its_turns(captures, dataset):
    sample = locomo()
    sample["conversation"]["session_1"] = [
        {"speaker": "Noor", "dia_id": f"D1:{n}", "text": f"Ride {n}." + " Dull." * 1_200}
        for n in range(1, 6)
    ]
    captures.server.script = lambda request: (
        error(400) if len(str(request.body.get("input"))) > 4 * 8_192 else model(request)
    )
    captures.run(saved(dataset, sample), *MEM0)

    case = captures.cases("mem0")[0]
    sources = {w.event.text[6:12]: w.event.source_turns for w in case.trace.writes()}
    assert [sources[f"Ride {n}"] for n in (1, 4, 5)] == [
        ("D1:1", "D1:2"),
        ("D1:3", "D1:4"),
        ("D1:5",),
    ]
    assert "long_writes=split at 16000 bytes" in case.setup.retrieval


def test_a_probe_shows_which_side_mem0_kept(captures, tmp_path):
    probes = saved(tmp_path / "probes.jsonl", probe())
    captures.run(probes, *MEM0)
    captures.run(probes, *MEM0, "--user-turns-only")

    def sides(name):
        [case] = captures.cases(name)
        return [write.event.attributes["attributed_to"] for write in case.trace.writes()]

    assert (sides("mem0"), sides("mem0-user-only")) == (["user", "assistant"], ["user"])


@pytest.mark.parametrize(
    "script",
    [
        failing("extract", completion('{"memory": [', finish_reason="length")),
        # mem0 logs this one, drops the memory and goes on.
        lambda request: (
            error(400)
            if request.body.get("input") == ["Noor: We moved to Porto."]
            else model(request)
        ),
    ],
)
def test_a_failed_call_never_reads_as_nothing_extracted(captures, dataset, script):
    captures.server.script = script
    with pytest.raises(CommandError, match="Cases not written: 3"):
        captures.run(dataset, *MEM0)
    assert captures.cases("mem0") == []


def test_a_key_goes_only_to_the_server_that_it_is_named_for(captures, dataset, monkeypatch):
    for name in ("OPENAI", "OPENROUTER", "LOCAL"):
        monkeypatch.setenv(f"{name}_API_KEY", f"secret-of-{name}")
    with ScriptedServer(model) as embedder:
        for name in ("OPENROUTER_API_BASE", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, embedder.url)
        captures.run(
            dataset, *MEM0, "--key-env", "LOCAL_API_KEY", "--embedding-base-url", embedder.url
        )

    def seen(server):
        return {(request.path, request.headers["authorization"]) for request in server.requests}

    assert seen(captures.server) == {("/v1/chat/completions", "Bearer secret-of-LOCAL")}
    assert seen(embedder) == {("/v1/embeddings", "Bearer none")}


def test_no_server_is_sent_what_the_environment_holds_for_another(captures, dataset, monkeypatch):
    for name, value in AMBIENT.items():
        monkeypatch.setenv(name, value)
    with ScriptedServer(model) as embedder, ScriptedServer(model) as gateway:
        for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
            monkeypatch.setenv(name, gateway.url)
        captures.run(dataset, *MEM0, "--embedding-base-url", embedder.url)
    assert gateway.requests == []
    for server in (captures.server, embedder):
        assert server.requests
        assert "ambient" not in str([request.headers for request in server.requests])


def test_telemetry_is_off_by_the_time_that_mem0_is_imported(captures, dataset, monkeypatch):
    seen = set()

    class StandIn:
        def __getattr__(self, name):
            seen.add(os.environ["MEM0_TELEMETRY"])
            raise AttributeError(name)

    monkeypatch.setitem(sys.modules, "mem0", StandIn())
    monkeypatch.setenv("MEM0_TELEMETRY", "True")
    with pytest.raises(CommandError):
        captures.run(dataset, *MEM0)
    assert seen == {"False"}


def test_without_the_extra_it_says_what_to_install(captures, dataset, monkeypatch):
    def missing(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", missing)
    with pytest.raises(CommandError, match=r"pip install .*\[mem0\]"):
        captures.run(dataset, *MEM0)
