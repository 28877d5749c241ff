"""Django's SQLite backend, with writers that wait for the write lock in turn.

SQLite's own waiting sleeps for longer and longer, so a save can miss every gap between the short
transactions of an import. It also holds the connection's mutex, and the garbage collector of any
thread then stops the whole process when it finalises one of that connection's cursors.
"""

import sqlite3
import threading
from time import monotonic, sleep
from typing import Any, Self

from django.db.backends.sqlite3 import base, features

BEGIN = "BEGIN IMMEDIATE"
BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_BUSY_RECOVERY)
POLL_SECONDS = 0.002

_first_in_line = threading.Lock()
"""Only its holder polls, so any number of writers can wait at no cost."""


class WaitingCursor(base.SQLiteCursorWrapper):
    timeout: float

    def execute(self, query: str, params: Any = None) -> Self:
        deadline = monotonic() + self.timeout
        if query == BEGIN or not self._attempt(query, params, deadline):
            first = _first_in_line.acquire(timeout=self.timeout)
            try:
                while not self._attempt(query, params, deadline):
                    sleep(POLL_SECONDS)
            finally:
                if first:
                    _first_in_line.release()
        return self

    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        """Django's own way takes longer than many a query does."""
        if param_names is None and "%%" not in query:
            return query.replace("%s", "?")
        return super().convert_query(query, param_names=param_names)

    def _attempt(self, query: str, params: Any, deadline: float) -> bool:
        try:
            super().execute(query, params)
        except sqlite3.OperationalError as error:
            if getattr(error, "sqlite_errorcode", None) in BUSY and monotonic() < deadline:
                return False
            # Django leaves the cursor of a failed BEGIN open, with its statement still active.
            self.close()
            raise
        return True


class Features(features.DatabaseFeatures):
    # Django would try it out in a transaction, which takes the write lock, and fails in a snapshot.
    supports_json_field = True


class DatabaseWrapper(base.DatabaseWrapper):
    features_class = Features

    def get_new_connection(self, conn_params: dict[str, Any]) -> sqlite3.Connection:
        connection: sqlite3.Connection = super().get_new_connection(conn_params)
        connection.execute("PRAGMA busy_timeout = 0")
        return connection

    def create_cursor(self, name: str | None = None) -> WaitingCursor:
        cursor: WaitingCursor = self.connection.cursor(factory=WaitingCursor)
        cursor.timeout = self.settings_dict["OPTIONS"]["timeout"]
        return cursor
