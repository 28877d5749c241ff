"""What every memory system must record, on its real library. `make systems` runs it."""

import os
import subprocess
import threading

import pytest

from annotations.core.importing.traces import read_traces
from annotations.core.trace import Operation
from diagnostics.capture.datasets import open_dataset
from tests.diagnostics.capture.inputs import JUNE, MAY, saved
from tests.scripted_server import ScriptedServer, error
from tests.systems.environments import environment, system_of
from tests.systems.writer import Writer
from tests.systems.zep_service import ZepService

NAME = os.environ.get("MEMORY_SYSTEM", "mem0-2")
SYSTEM = system_of(NAME)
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
SECOND = [*CHATTER, "I live in Marseille."]


def dialogue():
    conversation = {}
    for number, (date, texts) in enumerate([(MAY, FIRST), (JUNE, SECOND)], 1):
        conversation[f"session_{number}_date_time"] = date
        conversation[f"session_{number}"] = [
            {"speaker": ("Noor", "Ivo")[n % 2], "dia_id": f"D{number}:{n + 1}", "text": text}
            for n, text in enumerate(texts)
        ]
    qa = [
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
    def __init__(self, folder, server):
        self.folder, self.server, self.zep = folder, server, ZepService()
        self.file = saved(folder / "locomo.json", dialogue())
        self.writer = Writer(SYSTEM, next(open_dataset(self.file).dialogues()).turns)
        self.answer_with(self.writer)

    def answer_with(self, script):
        self.server.requests.clear()
        self.server.script = lambda asked: (self.zep if asked.path.startswith("/api") else script)(
            asked
        )

    def start(self):
        models = ["--model", "m", "--embedding-model", "e", "--base-url", self.server.url]
        (self.folder / "tmp").mkdir(exist_ok=True)
        own = {
            "MEMEVAL_HOME": str(self.folder / "home"),
            "TMPDIR": str(self.folder / "tmp"),
            "ZEP_API_KEY": "invented",
            "ZEP_API_URL": self.server.url.removesuffix("/v1"),
        }
        command = ["memeval", "capture", self.file, "-o", self.folder / "out", "--system", SYSTEM]
        return subprocess.Popen(
            [*command, *models], env=environment(NAME) | own, stderr=subprocess.PIPE, text=True
        )

    def run(self):
        process = self.start()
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
            while not reached.wait(0.1):
                assert process.poll() is None, process.stderr.read()
            stop(process)
            stopped.set()
        self.answer_with(self.writer)

    def cases(self):
        path = self.folder / "out" / f"{SYSTEM}.jsonl"
        return list(read_traces(path)) if path.stat().st_size else []


@pytest.fixture
def captures(tmp_path):
    with ScriptedServer() as server:
        yield Captures(tmp_path, server)


def test_a_fact_is_added_changed_retrieved_and_linked_and_a_killed_capture_resumes(captures):
    captures.stop_at("Memories from past conversations", subprocess.Popen.kill)

    assert captures.run() == 0, captures.said

    assert len(captures.server.requests) == 2, "only the answers were left to ask for"
    added, changed = captures.cases()
    [written, *_] = [w for w in added.trace.initial_writes() if "greyhound" in w.event.text]
    assert (written.event.timestamp, "D1:1" in written.event.source_turns) == (MAY, True)
    assert written.memory.id in [hit.memory_id for hit in added.trace.retrieved]
    assert "top_k=10" in added.setup.retrieval
    [chain] = [m.events for m in changed.trace.memories if "Trondheim" in m.events[0].text]
    assert [(e.operation, e.timestamp) for e in chain[1:]] == [(CHANGES[NAME], JUNE)] * bool(
        CHANGES[NAME]
    )
    assert captures.zep.graphs == {}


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
    assert (captures.cases(), captures.zep.graphs) == ([], {})


def test_an_interrupted_capture_leaves_no_memory_behind(captures):
    captures.stop_at("Number 0 was" if CHATTER else "Marseille", subprocess.Popen.terminate)
    assert (list((captures.folder / "tmp").glob("memeval-*")), captures.zep.graphs) == ([], {})
