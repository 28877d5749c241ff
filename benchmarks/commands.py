"""Commands, timed whole."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from shutil import copyfile

from annotations.core.records import CaseRecord
from benchmarks.growing import multiply_cases
from benchmarks.workload import (
    CASES,
    REPEATS,
    STUDY,
    Row,
    copied_traces,
    cost_of,
    database_of,
    import_labels,
    real_file,
    scratch_installation,
    sized,
)
from tests.real_data import LABELS, TRACES
from tests.samples import read_traces

TRACED = 6_000
FAILURES = 10_000
TRACER = ("evaluate", STUDY, "--strategy", "tracer", "--run", "tracer")


@cache
def published() -> list[CaseRecord]:
    return [r for name in TRACES for r in read_traces(real_file(name)) if isinstance(r, CaseRecord)]


def numbered_traces(
    path: Path, cases: int, skip: int = 0, only: Callable[[CaseRecord], bool] | None = None
) -> Path:
    """The published traces in turn, each under a question of its own."""
    with path.open("w", encoding="utf-8") as file:
        for number, record in enumerate(islice(cycle(filter(only, published())), cases)):
            changes = {
                "id": str(number),
                "question": f"{record.question} ({number})",
                "whole_store": None,
            }
            if skip and not number % skip:
                changes["response"] = "I don't know."
            print(
                record.model_copy(update=changes).model_dump_json(exclude_defaults=True), file=file
            )
    return path


def diagnosing() -> Iterator[Row]:
    with scratch_installation() as installation:
        traces = numbered_traces(installation.home / "traces.jsonl", cases := sized(TRACED))
        for _ in range(REPEATS):
            cost = cost_of(installation, "diagnose", traces)
            work = f"`diagnose` on {cases:,} real traces"
            yield Row(work, "250 MB", str(cost), cost.megabytes <= 250, most_ratio=1 / 1.5)


def tracing() -> Iterator[Row]:
    with scratch_installation() as installation:
        traces = numbered_traces(installation.home / "traces.jsonl", cases := sized(TRACED))
        installation.run("import_traces", STUDY, traces)
        for _ in range(REPEATS):
            with scratch_installation() as untraced:
                copyfile(database_of(installation), database_of(untraced))
                cost = cost_of(untraced, *TRACER)
            yield Row(f"A tracer run on {cases:,} real traces", "", str(cost), most_ratio=1 / 1.5)


def reporting(times: int = 100) -> Iterator[Row]:
    """Two labels and a verdict on each case, and one case in twenty disputed."""
    with scratch_installation() as installation:
        traces, keys = copied_traces(installation.home, sized(CASES * 10 // times))
        installation.run("import_traces", STUDY, traces)
        import_labels(installation, keys, "first")
        import_labels(installation, keys, "second", dissent=20)
        installation.run(*TRACER)
        multiply_cases(database_of(installation), times)
        for _ in range(REPEATS):
            cost = cost_of(installation, "report", STUDY, "--run", "tracer", "--json")
            yield Row(f"`report` at {len(keys) * times:,} cases", "", str(cost), most_ratio=1 / 1.5)


def importing() -> Iterator[Row]:
    with scratch_installation() as installation:
        traces, keys = copied_traces(installation.home, sized(CASES))
        installation.run("migrate")
        for _ in range(REPEATS):
            with scratch_installation() as empty:
                copyfile(database_of(installation), database_of(empty))
                cost = cost_of(empty, "import_traces", STUDY, traces)
            yield Row(f"Import of {len(keys):,} cases", "", str(cost), most_ratio=1 / 1.3)


def html() -> Iterator[Row]:
    """Every question has an answer, and no response gives it."""
    with scratch_installation() as installation:
        traces, page = installation.home / "traces.jsonl", installation.home / "page.html"
        cases = sized(FAILURES)
        numbered_traces(traces, cases, skip=1, only=lambda each: each.category != "adversarial")
        cost = cost_of(installation, "diagnose", traces, "--html", page)
        megabytes = page.stat().st_size / 1e6
        yield Row(
            f"`diagnose --html` with {cases:,} failures",
            "a page of 15 MB, 300 MB",
            f"a page of {megabytes:.1f} MB; {cost}",
            megabytes < 15 and cost.megabytes < 300,
        )


def comparing() -> Iterator[Row]:
    with scratch_installation() as installation:
        cases, home = sized(TRACED), installation.home
        files = [numbered_traces(home / f"{skip}.jsonl", cases, skip) for skip in (0, 10)]
        for _ in range(REPEATS):
            cost = cost_of(installation, "compare", *files)
            yield Row(f"`compare` on two files of {cases:,} real traces", "", str(cost))


def starting() -> Iterator[Row]:
    with scratch_installation() as installation:
        installation.run("import_traces", STUDY, real_file())
        installation.run("import_labels", STUDY, real_file(LABELS[0]), "--gold")
        for words, most in ((["--help"], 0.3), (["export", STUDY], 0.7)) * REPEATS:
            seconds = cost_of(installation, *words).seconds
            yield Row(f"`memeval {words[0]}`", f"{most} s", f"{seconds:.2f} s", seconds <= most)
