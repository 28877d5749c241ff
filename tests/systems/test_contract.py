"""What every memory system must record, on its real library. `make systems` runs it."""

import json
import os
import re
import subprocess
import threading

import pytest

from annotations.core.trace import Memory, Operation
from diagnostics.capture.plan import Dataset
from tests.diagnostics.capture.inputs import JUNE, MAY, saved
from tests.samples import read_traces
from tests.scripted_server import ScriptedServer, error
from tests.systems.environments import ROOT, environment, system_of
from tests.systems.writer import Writer
from tests.systems.zep_service import ZepService

NAME = os.environ.get("MEMORY_SYSTEM", "mem0-2")
SYSTEM = system_of(NAME)
# One of OpenClaw's chunks is a whole file here, so a second would leave nothing unfound.
TOP_K = 1 if SYSTEM == "openclaw" else 10
CHANGES = {
    "mem0-1": Operation.UPDATE,
    "mem0-2": None,
    "graphiti": Operation.INVALIDATE,
    "langmem": Operation.DELETE,
    "memoryos": Operation.DELETE,
    "zep-3": Operation.INVALIDATE,
    "zep-4": Operation.INVALIDATE,
    "openclaw": Operation.UPDATE,
}
FIRST = ["I adopted a greyhound.", "What wonderful news.", "I live in Trondheim."]
# MemoryOS promotes and drops nothing until its short-term memory is full.
CHATTER = [f"Number {n} was lucky on the raffle." for n in range(40 * (SYSTEM == "memoryos"))]
# The second of these is too long for one episode at Zep, and for one embedding.
LONG = [
    "Tell me of the ride.",
    " ".join(f"Stop {n} of the long ride was dull." for n in range(1200)),
]

pytestmark = pytest.mark.timeout(900)
"""OpenClaw starts a process for each step, which is slow on a busy machine."""


def dialogue(opening=()):
    conversation, second = {}, [*opening, *CHATTER, "I live in Marseille."]
    for number, (date, texts) in enumerate([(MAY, FIRST), (JUNE, second)], 1):
        conversation[f"session_{number}_date_time"] = date
        conversation[f"session_{number}"] = [
            {"speaker": ("Noor", "Ivo")[n % 2], "dia_id": f"D{number}:{n + 1}", "text": text}
            for n, text in enumerate(texts)
        ]
    qa = [
        {
            "question": "Does Noor live in Marseille?",
            "answer": "Yes",
            "evidence": [f"D2:{len(second)}"],
            "category": 4,
        },
        {
            "question": "Who adopted a greyhound?",
            "answer": "Noor",
            "evidence": ["D1:1"],
            "category": 4,
        },
        {
            "question": "Where did Noor live first?",
            "answer": "Trondheim",
            "evidence": ["D1:3"],
            "category": 4,
        },
    ]
    return {"sample_id": "conv-1", "conversation": conversation, "qa": qa}


class Captures:
    def __init__(self, folder, server, sample):
        self.folder, self.server, self.zep = folder, server, ZepService()
        self.file = saved(folder / "locomo.json", sample)
        self.writer = Writer(SYSTEM, next(Dataset(self.file).dialogues()).turns)
        self.answer_with(self.writer)

    def answer_with(self, script):
        self.server.requests.clear()
        self.server.script = lambda asked: (self.zep if asked.path.startswith("/api") else script)(
            asked
        )

    def start(self, top_k=TOP_K):
        models = ["--model", "m", "--embedding-model", "e", "--base-url", self.server.url]
        (self.folder / "tmp").mkdir(exist_ok=True)
        own = {
            "MEMEVAL_HOME": str(self.folder / "home"),
            "TMPDIR": str(self.folder / "tmp"),
            "MEM0_DIR": str(self.folder / "mem0"),
            "ZEP_API_KEY": "invented",
            "ZEP_API_URL": self.server.url.removesuffix("/v1"),
        }
        command = ["memeval", "capture", self.file, "-o", self.folder / "out", "--system", SYSTEM]
        return subprocess.Popen(
            [*command, *models, f"--top-k={top_k}"],
            env=environment(NAME) | own,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, top_k=TOP_K):
        process = self.start(top_k)
        self.said = process.communicate()[1]
        return process.returncode

    def stop_at(self, wanted, stop):
        """Stop a capture while the first request that holds these words waits for its reply."""
        reached, stopped, script = threading.Event(), threading.Event(), self.server.script

        def holding(request):
            if wanted in str(request.body):
                reached.set()
                stopped.wait()
            return script(request)

        self.server.script = holding
        with self.start() as process:
            try:
                while not reached.wait(0.1):
                    assert process.poll() is None, process.stderr.read()
            finally:
                stop(process)
                stopped.set()
        self.answer_with(self.writer)

    def cases(self):
        path = self.folder / "out" / f"{SYSTEM}.jsonl"
        return list(read_traces(path)) if path.stat().st_size else []

    def store(self):
        lines = (self.folder / "out" / f"{SYSTEM}.jsonl").read_text().splitlines()
        held = (each for line in lines for each in json.loads(line).get("whole_store") or ())
        return list(map(Memory.model_validate, held))


@pytest.fixture
def captures(tmp_path):
    with ScriptedServer() as server:
        yield Captures(tmp_path, server, dialogue())


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A capture that was killed at its first answer, and run again."""
    with ScriptedServer() as server:
        captures = Captures(tmp_path_factory.mktemp("finished"), server, dialogue(LONG))
        captures.stop_at("Memories from past conversations", subprocess.Popen.kill)
        assert captures.run() == 0, captures.said
    return captures


def only(*names):
    """Leave the test out for the other systems."""
    return lambda test: test if {NAME, SYSTEM} & set(names) else None


def test_a_killed_capture_resumes_and_asks_only_for_the_answers(finished):
    assert len(finished.server.requests) == 3


def test_a_fact_is_added_changed_retrieved_and_linked(finished):
    _, added, changed = finished.cases()
    [written, *_] = [w for w in added.trace.initial_writes() if "greyhound" in w.event.text]
    assert (written.event.timestamp, "D1:1" in written.event.source_turns) == (MAY, True)
    assert written.memory.id in [hit.memory_id for hit in added.trace.retrieved]
    assert f"top_k={TOP_K}" in added.setup.retrieval
    [chain] = [m.events for m in changed.trace.memories if "Trondheim" in m.events[0].text]
    expected = [(CHANGES[NAME], JUNE)] if CHANGES[NAME] else []
    assert [(e.operation, e.timestamp) for e in chain[1:]] == expected
    assert finished.zep.graphs == {}


def test_each_source_turn_holds_what_the_memory_was_derived_from(finished):
    assert len(finished.store()) >= 5
    assert finished.writer.misattributed(finished.store()) == []


def test_both_ends_of_a_long_turn_reach_the_system(finished):
    sent = [request.text for request, _ in finished.writer.written]
    sent += [episode["content"] for episode in finished.zep.episodes.values()]
    assert {0, 1199} <= {int(n) for n in re.findall(r"Stop (\d+) of", " ".join(sent))}
    stored = [m.events[0] for m in finished.store() if "Stop 1199 of" in m.events[0].text]
    assert "D2:2" in stored[0].source_turns


def test_the_last_fact_is_found_by_the_first_question(finished):
    assert any("Marseille" in hit.text for hit in finished.cases()[0].trace.retrieved)


@only("mem0")
def test_mem0s_own_replies_are_recorded_and_stand_in_for_a_trace(captures):
    folder = captures.folder
    subprocess.run(
        ["python", ROOT / "tests/systems/mem0_user.py", captures.server.url, folder],
        env=environment(NAME)
        | {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder), "OPENROUTER_API_KEY": ""},
        check=True,
    )

    [recorded] = read_traces(folder / "recorded.jsonl")
    [written] = recorded.trace.initial_writes()
    best = recorded.trace.retrieved[0]
    assert (written.event.text, written.event.source_turns) == (best.text, ("t0",))
    assert (best.text, best.memory_id) == ("Noor: I adopted a greyhound.", written.memory.id)
    [dumped] = read_traces(folder / "replies.json")
    chains = [" ".join(e.operation for e in memory.events) for memory in dumped.trace.memories]
    others = {"mem0-1": ["add update delete"], "mem0-2": ["add", "add delete"]}[NAME]
    assert (sorted(chains), dumped.trace.history_recorded) == (
        sorted(["add update", *others]),
        True,
    )
    assert dumped.trace.retrieved[0].text == "Noor adopted a pet."


@only("memoryos")
def test_a_page_is_analysed_under_each_of_its_themes(finished):
    noted = [m.events[0] for m in finished.store() if m.store == "user knowledge"]
    greyhound = [event for event in noted if "greyhound" in event.text]
    assert ["D1:1" in event.source_turns for event in greyhound] == [True, True]


@only("zep")
def test_zeps_rate_limit_is_waited_out_and_no_episode_is_lost_or_repeated(finished):
    assert (finished.zep.limits, finished.zep.called_too_soon) == (set(), False)
    sent = " ".join(episode["content"] for episode in finished.zep.episodes.values())
    assert re.findall(r"Stop (\d+) of the long ride was dull\.", sent) == list(
        map(str, range(1200))
    )


@only("zep-4")
def test_edges_are_listed_by_the_largest_page(finished):
    assert finished.zep.page_sizes == {"100"}


@only("zep")
def test_a_graph_that_could_not_be_deleted_is_named(captures):
    captures.zep.keeps_graphs = True
    assert captures.run() == 0, captures.said
    [graph] = captures.zep.graphs
    assert f"The graph {graph} could not be deleted" in captures.said
    assert "Zep bills for its own work" in captures.said


@only("graphiti")
def test_top_k_leaves_ingestion_alone_and_a_paraphrase_is_found(captures):
    # It shares no word with the fact, and their cosine is about 0.32.
    asked = [{"question": "Whose dog?", "answer": "Noor", "evidence": ["D1:1"], "category": 4}]
    saved(captures.file, *(dialogue() | {"sample_id": name, "qa": asked} for name in "ab"))

    assert captures.run(top_k=1) == 0, captures.said

    compared = [r.text for r, _ in captures.writer.written if "<NEW FACT>" in r.text]
    last_fact = [text.count("'idx'") for text in compared if "Marseille" in text]
    assert last_fact[0] == last_fact[1] > 1
    found = [[hit.text for hit in case.trace.retrieved] for case in captures.cases()]
    assert found == [["Noor: I adopted a greyhound."]] * 2


@only("openclaw")
def test_what_openclaw_puts_into_every_prompt_is_retrieved(finished):
    system_prompt = str(finished.writer.written[-1][0].body["messages"][0])
    assert finished.writer.turns_in(system_prompt) == {"D1:1", "D1:2", "D1:3"}
    for case in finished.cases():
        assert {hit.memory_id for hit in case.trace.retrieved} == {m.id for m in finished.store()}
        assert {hit.store for hit in case.trace.retrieved} == {"MEMORY.md", "USER.md"}


def test_a_failing_model_loses_no_case_silently(captures):
    failing = "Number 0 was" if CHATTER else "Marseille"
    captures.zep.failing = failing
    captures.answer_with(
        lambda asked: (
            error(400) if failing in str(asked.body.get("messages")) else captures.writer(asked)
        )
    )

    assert captures.run() == 3, captures.said

    assert "Left out" in captures.said
    assert "400" in captures.said
    assert "same command" not in captures.said
    assert (captures.cases(), captures.zep.graphs) == ([], {})


def test_an_interrupted_capture_leaves_no_memory_behind(captures):
    captures.stop_at("Number 0 was" if CHATTER else "Marseille", subprocess.Popen.terminate)
    assert (list((captures.folder / "tmp").glob("memeval-*")), captures.zep.graphs) == ([], {})
