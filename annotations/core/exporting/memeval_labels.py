"""MemEval's label files: `{key: {qa_question, qa_answer, qa_response, qa_category, labels}}`.

A file has room for one label a key, and its keys are unique only within one part of a dataset.
Entries are sorted into parts in a scratch database on disk, so that memory stays flat.
"""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from annotations.core.errors import Refused
from annotations.core.exporting.rows import ExportedCase
from annotations.core.exporting.tables import drain
from annotations.core.records import LOCOMO_CATEGORIES
from annotations.core.taxonomy import Outcome

CATEGORY_NUMBERS = {name: int(number) for number, name in LOCOMO_CATEGORIES.items()}
Entry = tuple[str, ExportedCase]
"""A row, after the name of its part: the trace set, the imported file and any annotator."""


def memeval_labels(entries: Iterable[Entry], *, zipped: bool) -> tuple[Iterator[bytes], list[str]]:
    """One JSON file or a zip of parts, and warnings. Any refusal precedes the first byte."""
    with closing(sqlite3.connect("")) as spool:
        spool.execute("CREATE TABLE entries (part, key, body)")
        spool.executemany(
            "INSERT INTO entries VALUES (?, ?, ?)",
            ((part, row.source_key, _body(row)) for part, row in entries),
        )
        warnings = []
        if left_out := spool.execute("DELETE FROM entries WHERE body IS NULL").rowcount:
            warnings.append(
                f"Left out as unjudgeable, which MemEval's format cannot express: {left_out:,}."
            )
        if not zipped:
            warnings += _check_one_file(spool)
        file = TemporaryFile()  # noqa: SIM115
        if zipped:
            _write_zip(file, spool)
        else:
            _write_object(file, spool.execute("SELECT key, body FROM entries ORDER BY rowid"))
    return drain(file), warnings


def _body(row: ExportedCase) -> str | None:
    if row.label == Outcome.UNJUDGEABLE:
        return None
    fields = {
        "qa_question": row.question,
        "qa_answer": row.reference_answer,
        "qa_response": row.response,
        "qa_category": CATEGORY_NUMBERS.get(row.category, row.category),
        "labels": [] if row.label == Outcome.CORRECT else [row.label],
    }
    return json.dumps(fields, ensure_ascii=False)


def _check_one_file(spool: sqlite3.Connection) -> list[str]:
    way_out = "The format memeval-zip has a file for each trace set, imported file and annotator."
    twice = spool.execute(
        "SELECT key, count(*) FROM entries GROUP BY key HAVING count(*) > 1 ORDER BY min(rowid)"
    ).fetchone()
    if twice:
        raise Refused(
            f"A MemEval file holds one label for a key, and {twice[0]!r} has {twice[1]}. {way_out}"
        )
    [parts] = spool.execute("SELECT count(DISTINCT part) FROM entries").fetchone()
    return [f"This file joins {parts} parts without naming them. {way_out}"] if parts > 1 else []


def _write_zip(file: IO[bytes], spool: sqlite3.Connection) -> None:
    # A key can repeat even within a part, which then takes several files.
    spool.execute(
        "CREATE TABLE placed AS SELECT rowid AS position, *, "
        "row_number() OVER (PARTITION BY part, key ORDER BY rowid) AS turn FROM entries"
    )
    spool.execute("CREATE INDEX by_file ON placed (part, turn, position)")
    files = spool.execute("SELECT part, turn FROM placed GROUP BY 1, 2 ORDER BY min(position)")
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for number, (part, turn) in enumerate(files.fetchall(), 1):
            name = re.sub(r"[^\w.-]+", "-", part)[:150]
            entries = spool.execute(
                "SELECT key, body FROM placed WHERE part = ? AND turn = ? ORDER BY position",
                (part, turn),
            )
            with archive.open(f"{number}-{name}.json", "w") as member:
                _write_object(member, entries)


def _write_object(file: IO[bytes], entries: Iterable[tuple[str, str]]) -> None:
    file.write(b"{")
    for index, (key, body) in enumerate(entries):
        file.write(f"{',' if index else ''}\n  {json.dumps(key)}: {body}".encode())
    file.write(b"\n}\n")
