"""What a capture has spent, in this command and in those before it."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import astuple
from pathlib import Path

from diagnostics.core.llm.chat import Usage
from diagnostics.core.llm.prices import OverCap
from diagnostics.core.llm.providers import Prices


class Ledger:
    """The tokens of every call for one set. Prices that are given later cover earlier calls."""

    def __init__(self, set_file: Path) -> None:
        self._path = set_file.with_name(f".{set_file.stem}.tokens")
        if not set_file.exists():
            self._path.unlink(missing_ok=True)

    def add(self, purpose: str, usage: Usage) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n{json.dumps([purpose, *astuple(usage)])}")

    def cost(self, prices: Mapping[str, Prices]) -> float:
        """`prices` are by purpose."""
        total = 0.0
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            # A full disk can leave half a line.
            with suppress(ValueError):
                purpose, *tokens = json.loads(line)
                total += prices[purpose].of(Usage(*tokens)) if purpose in prices else 0
        return total


class Budget:
    """What some threads have spent between them."""

    def __init__(self, cap: float | None) -> None:
        self.spent = 0.0
        self._cap = cap
        self._reserved: list[float] = []
        self._changed = threading.Condition()

    @contextmanager
    def reserving(self, most: float) -> Iterator[None]:
        """Set aside the most that a call can cost, so that calls in flight cannot pass the cap."""
        with self._changed:
            while self._cap is not None and self.spent + sum(self._reserved) + most > self._cap:
                if not self._reserved:
                    raise OverCap(self._cap, self.spent, most)
                self._changed.wait()
            self._reserved.append(most)
        try:
            yield
        finally:
            with self._changed:
                self._reserved.remove(most)
                self._changed.notify_all()

    def spend(self, cost: float) -> None:
        with self._changed:
            self.spent += cost
