"""A large study in seconds: every row that belongs to a case of a small one is repeated in SQL.

Importing, labelling and tracing it all would take a quarter of an hour, and would store the same
copies of the published traces.
"""

from contextlib import closing
from pathlib import Path
from sqlite3 import Connection, connect

CASES = "annotations_case"
OFFSET = 1_000_000
"""Above every key of the small study."""
SHUFFLED = "({} + copy * 44534042262981121) % 72057594037927936"
OWN_VALUES = {
    "public_id": "substr({}, 5) || printf('%04x', copy)",
    "source_key": "copy || '-' || {}",
    "shuffle_rank": SHUFFLED,
    "queue_position": SHUFFLED,
}
COUNTS = {"open", "disputed", "gold", "failed", "cases"}
COUNTING_TABLES = ("annotations_tally", "annotations_patterncount")


def _columns(database: Connection, table: str) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]


def _keys_that_move(database: Connection) -> dict[str, set[str]]:
    """The tables whose rows belong to cases, each with the columns that differ in a copy."""
    links = database.execute(
        'SELECT name, "from", "table" FROM sqlite_master, pragma_foreign_key_list(name)'
    ).fetchall()
    tables = {CASES}
    while more := {table for table, _, parent in links if parent in tables} - tables:
        tables |= more
    return {
        table: {"id", *(key for own, key, parent in links if own == table and parent in tables)}
        for table in tables
    }


def multiply_cases(path: Path, times: int) -> None:
    with closing(connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("PRAGMA journal_mode = OFF")
        for table, keys in _keys_that_move(database).items():
            forms = OWN_VALUES | dict.fromkeys(keys, f"{{}} + copy * {OFFSET}")
            columns = _columns(database, table)
            values = ", ".join(forms.get(name, "{}").format(f'"{name}"') for name in columns)
            [(last,)] = database.execute(f"SELECT max(rowid) FROM {table}")
            for copy in range(1, times):
                database.execute(
                    f"INSERT INTO {table} SELECT {values} FROM (SELECT ? AS copy), {table} "
                    f"WHERE {table}.rowid <= ?",
                    [copy, last],
                )
        for table in COUNTING_TABLES:
            names = COUNTS.intersection(_columns(database, table))
            counts = ", ".join(f"{name} = {name} * {times}" for name in names)
            database.execute(f"UPDATE {table} SET {counts}")
        database.commit()
        database.execute("PRAGMA journal_mode = WAL")
