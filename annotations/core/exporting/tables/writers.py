import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BufferedIOBase, StringIO
from tempfile import TemporaryFile
from typing import IO

from annotations.core.batches import batches
from annotations.core.errors import Refused
from annotations.core.exporting.tables.escaping import escape_formula, escape_xlsx

Cell = str | int | float | bool | None

ROWS_A_CHUNK = 200
XLSX_MAX_ROWS = 1_048_576
XLSX_MAX_TEXT = 32_767


@dataclass(frozen=True)
class Table:
    name: str
    columns: Sequence[str]
    rows: Iterable[Sequence[Cell]]


def csv_chunks(table: Table) -> Iterator[bytes]:
    """RFC 4180 in UTF-8, without a byte order mark."""
    yield _csv([table.columns])
    yield from map(_csv, batches(table.rows, ROWS_A_CHUNK))


def jsonl_chunks(table: Table) -> Iterator[bytes]:
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    return line_chunks(encode(dict(zip(table.columns, row, strict=True))) for row in table.rows)


def line_chunks(json_lines: Iterable[str]) -> Iterator[bytes]:
    for batch in batches(json_lines, ROWS_A_CHUNK):
        text = "\n".join(batch) + "\n"
        # JSON allows these raw, but `str.splitlines` and some editors break the line at them.
        for separator in "\x85\u2028\u2029":
            text = text.replace(separator, f"\\u{ord(separator):04x}")
        yield text.encode()


def xlsx_chunks(table: Table) -> Iterator[bytes]:
    """The workbook is built on disk before this returns, so a refusal precedes the first byte."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet(table.name)
    sheet.freeze_panes = "A2"

    def cell(value: Cell, column: str, row: int) -> object:
        if not isinstance(value, str):
            return value
        text = escape_xlsx(value)
        if len(text) > XLSX_MAX_TEXT:
            raise Refused(
                f"Row {row}, {column}: an xlsx cell holds at most {XLSX_MAX_TEXT:,} characters "
                f"and this has {len(text):,}. Export CSV or JSON Lines instead."
            )
        if not text.startswith(("=", "#")):
            return text or None
        # openpyxl would take it for a formula or an error value.
        typed = WriteOnlyCell(sheet, text)
        typed.data_type = "s"
        return typed

    file = TemporaryFile()  # noqa: SIM115
    try:
        sheet.append(list(table.columns))
        for number, row in enumerate(table.rows, 2):
            if number > XLSX_MAX_ROWS:
                raise Refused(f"An xlsx sheet holds at most {XLSX_MAX_ROWS:,} rows. Export CSV.")
            sheet.append([cell(*each, number) for each in zip(row, table.columns, strict=True)])
    finally:
        # Saving is also what makes openpyxl remove its own temporary file.
        book.save(file)
    return drain(file)


def drain(file: IO[bytes] | BufferedIOBase) -> Iterator[bytes]:
    """The whole file, which is then closed."""
    with file:
        file.seek(0)
        while chunk := file.read(1 << 16):
            yield chunk


def _csv(rows: Iterable[Sequence[Cell]]) -> bytes:
    text = StringIO()
    csv.writer(text).writerows(
        [escape_formula(cell) if isinstance(cell, str) else _plain(cell) for cell in row]
        for row in rows
    )
    return text.getvalue().encode()


def _plain(cell: Cell) -> Cell:
    return str(cell).lower() if isinstance(cell, bool) else cell
