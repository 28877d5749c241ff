"""Throwaway installations, filled with copies of the published traces."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

from tests.installation import Installation
from tests.real_data import FOLDER, MEM0_4O, ROOT

STUDY = "bench"
CASES = 15_400
REPEATS = 3
OUTCOMES = ("correct", "1.1", "correct", "4.2", "correct", "3.1", "2.3")
CHECKOUT = ContextVar("checkout", default=ROOT)
"""Whose code the installations run."""
SIZE = ContextVar("size", default=1.0)
METER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
sys.exit(os.waitstatus_to_exitcode(status))
"""
"""A process inherits its parent's peak of memory, so a small one stands in between."""


@dataclass(frozen=True)
class Row:
    work: str
    target: str
    measured: str
    holds: bool | None = None
    most_ratio: float | None = None
    """The target for the figure's ratio to the other version's."""

    @property
    def figure(self) -> float:
        """The first one, or the one after →."""
        return float(re.search(r"\b[\d.]+", self.measured.replace(",", "").split("→")[-1])[0])


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s of CPU), {self.megabytes:.0f} MB"


def sized(count: int) -> int:
    return max(round(count * SIZE.get()), 2)


def real_file(name: str = MEM0_4O) -> Path:
    if not (FOLDER / name).exists():
        sys.exit(f"Point MEMEVAL_TEST_DATA at a folder that holds {name}.")
    return FOLDER / name


@contextmanager
def scratch_installation(**environment: str) -> Iterator[Installation]:
    with TemporaryDirectory() as folder:
        installation = Installation(
            Path(folder), program=(sys.executable, CHECKOUT.get() / "manage.py")
        )
        for name in ("DATABASE_URL", "REDIS_URL", "PYTHONDONTWRITEBYTECODE"):
            installation.environment.pop(name, None)
        installation.environment |= environment
        try:
            yield installation
        finally:
            installation.stop()


def copied_traces(folder: Path, cases: int) -> tuple[Path, list[str]]:
    """A classic file that repeats the published conversation, and the keys of its cases."""
    [records] = json.loads(real_file().read_text(encoding="utf-8")).values()
    path, keys = folder / "traces.json", []
    with path.open("w", encoding="utf-8") as file:
        for copy, start in enumerate(range(0, cases, len(records))):
            part = records[: cases - start]
            file.write(f'{"," if copy else "{"}"{copy}": {json.dumps(part)}')
            keys += [f"{copy}_{number}" for number in range(len(part))]
        file.write("}")
    return path, keys


def cost_of(installation: Installation, *arguments: object) -> Cost:
    """A whole command, start-up included."""
    metered = (sys.executable, "-S", "-c", METER, *installation.program)
    process = installation.start(*arguments, program=metered)
    assert process.wait() == 0, process.log.read_text()
    return Cost(*map(float, process.log.read_text().split()[-3:]))


def has_command(name: str) -> bool:
    return any(CHECKOUT.get().glob(f"*/management/commands/{name}.py"))


def database_of(installation: Installation) -> Path:
    return installation.home / "memeval.sqlite3"


def import_labels(installation: Installation, keys: list[str], name: str, dissent: int = 0) -> None:
    """One case in `dissent` gets an outcome that the other annotator does not give."""
    rows = (
        f"{key},{'4.1' if dissent and not n % dissent else OUTCOMES[n % 7]}"
        for n, key in enumerate(keys)
    )
    (path := installation.home / "labels.csv").write_text("\n".join(["source_key,label", *rows]))
    options = ("--annotator", name, "--set", "default", "--skip-invalid")
    cost_of(installation, "import_labels", STUDY, path, *options)


def add_people(installation: Installation, role: str, count: int) -> list[dict]:
    """New members, each with an `id`, a `session` and a `token`."""
    code = f"from benchmarks.people import add; add({STUDY!r}, {role!r}, {count})"
    return json.loads(installation.run("shell", "--no-imports", "--command", code).stdout)


def timed(work: Callable[[], object]) -> float:
    """In milliseconds."""
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def p95(values: list[float]) -> float:
    return quantiles(values, n=20, method="inclusive")[-1]
