import threading
from collections.abc import Iterator
from contextlib import contextmanager

from diagnostics.core.llm.prices import OverCap


class Budget:
    """What some threads have spent between them."""

    def __init__(self, cap: float | None, spent: float = 0) -> None:
        self.spent = spent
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
