"""How fast runs go, and what each strategy asks for. No figure here is an accuracy.

MEMEVAL_TEST_DATA=path/to/data python -m benchmarks.judges [throughput] [workers] [prompts]
"""

import os
import re
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product

from annotations.core.labelling.guideline import default_guideline
from annotations.core.records import CaseRecord
from benchmarks.commands import numbered_traces
from benchmarks.load import team_servers
from benchmarks.workload import real_file, scratch_installation
from diagnostics.core.evaluators.panels import Panel
from diagnostics.core.evaluators.plan import JudgeSettings, Plan, Snapshot
from diagnostics.core.evaluators.protocols import Protocol
from diagnostics.core.evaluators.registry import STRATEGIES
from diagnostics.core.llm.providers import Model
from tests.diagnostics.core.evaluators.judging import ScriptedChat
from tests.installation import Installation
from tests.samples import read_traces
from tests.scripted_server import Received, ScriptedServer, finds
from tests.servers import wait_until

CONCURRENCY = 32
REPLY_SECONDS = 1
OUTCOMES = ["correct"] * 781 + ["1.1"] * 379 + ["2.3"] * 43 + ["3.1"] * 94 + ["4.2"] * 243
"""The stages in the shares that the MemEval study's experts found."""
PLANS = {
    "single": Plan(strategy="single", panel=("a",)),
    "voting": Plan(strategy="voting", panel=("a", "b", "c")),
    "voting, stop early": Plan(strategy="voting", panel=("a", "b", "c"), stop_early=True),
    "discussion": Plan(strategy="discussion", panel=("a", "b", "c")),
}


def scripted_judge(request: Received, name: str = "a") -> object:
    """Judges agree, except that on one case in four the second holds out for its own outcome."""
    question = re.search(r"^question: .*", request.text, re.MULTILINE)[0].encode()
    if name == "b" and zlib.adler32(question) % 4 == 0:
        question += b"again"
    return finds(OUTCOMES[zlib.crc32(question) % len(OUTCOMES)])(request)


def real_cases() -> list[CaseRecord]:
    return [each for each in read_traces(real_file()) if isinstance(each, CaseRecord)]


@contextmanager
def study_of(cases: int) -> Iterator[Installation]:
    """The real traces, repeated under numbered questions so that no reply can be reused."""
    with scratch_installation() as installation:
        traces = numbered_traces(installation.home / "traces.jsonl", cases)
        installation.run("import_traces", "bench", traces)
        yield installation


def throughput(cases: int = 1000) -> None:
    with study_of(cases) as installation, ScriptedServer(scripted_judge, REPLY_SECONDS) as server:
        installation.run("add_judge", "a", "--model", "a", "--base-url", server.url)
        options = ("--strategy", "single", "--judge", "a", "--concurrency", CONCURRENCY)
        started, cpu_before = time.monotonic(), commands_cpu()
        installation.run("evaluate", "bench", *options)
        whole, cpu = time.monotonic() - started, commands_cpu() - cpu_before
    calls = server.requests
    calling = calls[-1].at + REPLY_SECONDS - calls[0].at
    ideal = len(calls) * REPLY_SECONDS / CONCURRENCY
    print(
        f"{cases:,} cases, {len(calls):,} calls, at most {server.most_in_flight} at once. "
        f"Ideal {ideal:.1f} s; first call to last reply {calling:.1f} s ({ideal / calling:.1%}); "
        f"whole command {whole:.1f} s ({ideal / whole:.1%}), with {cpu:.1f} s of CPU."
    )


def workers(cases: int = 500, at_once: int = 128) -> None:
    """On PostgreSQL and Redis, with a judge so quick that the workers are what limits the run."""
    for count in (1, 2):
        with (
            team_servers() as (installation, postgres, _),
            ScriptedServer(scripted_judge, 0.2) as server,
        ):
            installation.run(
                "import_traces", "bench", numbered_traces(installation.home / "t.jsonl", cases)
            )
            installation.run("add_judge", "a", "--model", "a", "--base-url", server.url)
            postgres.execute(f"UPDATE diagnostics_judge SET concurrency = {at_once}")
            for worker in [installation.worker() for _ in range(count)]:
                wait_until(lambda log=worker.log: "[queues]" in log.read_text())
            time.sleep(2)
            installation.run(
                "evaluate",
                "bench",
                "--strategy",
                "single",
                "--judge",
                "a",
                "--concurrency",
                at_once,
            )
        calls = server.requests
        print(f"Workers: {count}. {len(calls) / (calls[-1].at - calls[0].at):.0f} calls a second.")


def prompts() -> None:
    cases = real_cases()
    model = Model(provider="vllm", name="m", base_url="", context_tokens=128_000, reply_tokens=500)
    judges = [
        JudgeSettings(name=name, model=model, key_env="", timeout_seconds=1, prices=None)
        for name in "abc"
    ]
    print("| Strategy | Protocol | Calls a case | Prompt characters a case |\n|---|---|---|---|")
    for (title, plan), protocol in product(PLANS.items(), Protocol):
        snapshot = Snapshot.model_construct(
            plan=plan.model_copy(update={"protocol": protocol}),
            judges=judges,
            guideline=default_guideline(),
        )
        chats = {name: ScriptedChat(partial(scripted_judge, name=name)) for name in "abc"}
        for case in cases:
            STRATEGIES[plan.strategy].judge(case, Panel(snapshot, chats))
        sizes = [len(request.text) for chat in chats.values() for request in chat.requests]
        calls, characters = len(sizes) / len(cases), round(sum(sizes) / len(cases), -2)
        print(f"| {title} | {protocol} | {calls:.2f} | {characters:,.0f} |")


def commands_cpu() -> float:
    return os.times().children_user + os.times().children_system


if __name__ == "__main__":
    for benchmark in (throughput, workers, prompts):
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            benchmark()
