"""Throwaway installations, filled with copies of the published traces."""

import json
import os
import re
import sys
import time
from collections.abc import Iterator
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
CHECKOUT = ContextVar("checkout", default=ROOT)
"""Whose code the installations run."""


@dataclass(frozen=True)
class Row:
    work: str
    target: str
    measured: str
    holds: bool | None = None

    def beside(self, other: "Row") -> str:
        """With the other's figures, and a ratio: of the first figure, or of the one after →."""
        own, theirs = (
            float(re.search(r"[\d.]+", row.measured.replace(",", "").split("→")[-1])[0])
            for row in (self, other)
        )
        return f"{self} {other.measured} | {own / theirs:.2f} |"

    def __str__(self) -> str:
        verdict = {True: "yes", False: "**no**", None: ""}[self.holds]
        return f"| {self.work} | {self.target} | {self.measured} | {verdict} |"


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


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
    started = time.perf_counter()
    process = installation.start(*arguments)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.log.read_text()
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1000)


def add_people(installation: Installation, role: str, count: int) -> list[dict]:
    """New members, each with an `id`, a `session` and a `token`."""
    code = f"from benchmarks.people import add; add({STUDY!r}, {role!r}, {count})"
    return json.loads(installation.run("shell", "--no-imports", "--command", code).stdout)


def p95(values: list[float]) -> float:
    return quantiles(values, n=20, method="inclusive")[-1]
