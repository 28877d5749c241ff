"""Short commands, timed whole."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from annotations.core.records import CaseRecord
from benchmarks.scale import median_cost
from benchmarks.workload import STUDY, Row, cost_of, real_file, scratch_installation
from tests.real_data import LABELS, TRACES
from tests.samples import read_traces


def numbered_traces(path: Path, cases: int, skip: int = 0) -> Path:
    """All the published traces in turn, each under a question of its own."""
    real = [r for name in TRACES for r in read_traces(real_file(name)) if isinstance(r, CaseRecord)]
    with path.open("w", encoding="utf-8") as file:
        for number, record in enumerate(islice(cycle(real), cases)):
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


def starting() -> Iterator[Row]:
    with scratch_installation() as installation:
        installation.run("import_traces", STUDY, real_file())
        installation.run("import_labels", STUDY, real_file(LABELS[0]), "--gold")
        for words, most in ((["--help"], 0.3), (["export", STUDY], 0.7)):
            seconds = median_cost(installation, *words).seconds
            yield Row(f"`memeval {words[0]}`", f"{most} s", f"{seconds:.2f} s", seconds <= most)


def diagnosing(sizes: tuple[int, ...] = (2_000, 20_000)) -> Iterator[Row]:
    with scratch_installation() as installation:
        for cases in sizes:
            files = [
                numbered_traces(installation.home / f"{skip}.jsonl", cases, skip)
                for skip in (0, 10)
            ]
            for name, given, most in (("diagnose", files[:1], 4), ("compare", files, 8)):
                cost, scale = cost_of(installation, name, *given), 1 if cases == 2_000 else 12
                yield Row(
                    f"`{name}` on {cases:,} traces",
                    f"{most * scale} s" + ", 250 MB" * (scale == 1 and name == "diagnose"),
                    f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB",
                    cost.seconds <= most * scale and cost.megabytes <= 250 * scale,
                )
