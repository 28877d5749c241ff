"""The threads that work on one run, and what they share."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import DEFAULT_DB_ALIAS, connections

from diagnostics.core.llm.retries import Stopped, StopSignal

WATCH_SECONDS = 0.25


class JudgePool:
    """Its threads take turns on the job's own database connection.

    They spend their time waiting for models. A connection each would exhaust PostgreSQL's,
    and on SQLite would crowd annotators out of the write lock.
    """

    def __init__(self) -> None:
        self.database = threading.Lock()
        self.stop = StopSignal()
        self._errors: list[Exception] = []

    def work(self, task: Callable[[], None], threads: int, should_stop: Callable[[], bool]) -> None:
        """Run `task` in each thread until all return, and raise what any of them raised."""
        connection = connections[DEFAULT_DB_ALIAS]

        def work_on_connection() -> None:
            connections[DEFAULT_DB_ALIAS] = connection
            with self._stopping_on_error():
                task()

        pool = [threading.Thread(target=work_on_connection, daemon=True) for _ in range(threads)]
        connection.inc_thread_sharing()
        for thread in pool:
            thread.start()
        for thread in pool:
            while thread.is_alive():
                with self._stopping_on_error(), self.database:
                    if should_stop():
                        self.stop.set()
                thread.join(WATCH_SECONDS)
        connection.dec_thread_sharing()
        if self._errors:
            raise self._errors[0]

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except Stopped:
            pass
        except Exception as error:
            self._errors.append(error)
            self.stop.set()
