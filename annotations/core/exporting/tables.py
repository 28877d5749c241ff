"""Tables written as files, a few rows at a time.

Text stays text in a spreadsheet, and each escape has an exact inverse.
"""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from io import BufferedIOBase, StringIO
from tempfile import TemporaryFile
from typing import IO

from annotations.core.batches import batches
from annotations.core.errors import Refused

Cell = str | int | float | bool | None

ROWS_A_CHUNK = 200
XLSX_MAX_ROWS = 1_048_576
XLSX_MAX_TEXT = 32_767
# Apostrophes before a formula count as part of it, or the inverse would eat a writer's own.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@－＝＋＠])")
# XML forbids these characters or, for a carriage return, rewrites it.
_UNFIT = r"[\x00-\x08\x0b-\x1f\ufffe\uffff]"
_XLSX_UNFIT = re.compile(rf"{_UNFIT}|_(?=x[0-9A-Fa-f]{{4}}(?:_|{_UNFIT}))")
_XLSX_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff]|[Ff]{3}[EFef])_")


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


def escape_formula(text: str) -> str:
    """Put an apostrophe before CSV text that a spreadsheet would run."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def escape_xlsx(text: str) -> str:
    """Write control characters as Excel does: `_x000D_`."""
    return _XLSX_UNFIT.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def unescape_xlsx(text: str) -> str:
    return _XLSX_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)


class FileFormat(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    XLSX = "xlsx"
    MEMEVAL = "memeval"
    MEMEVAL_ZIP = "memeval-zip"
    ARCHIVE = "zip"

    @property
    def display(self) -> str:
        return FORMATS[self][0]

    @property
    def binary(self) -> bool:
        return self in (FileFormat.XLSX, FileFormat.MEMEVAL_ZIP, FileFormat.ARCHIVE)


FORMATS = {
    FileFormat.CSV: ("CSV", ".csv", "text/csv; charset=utf-8"),
    FileFormat.JSONL: ("JSON Lines", ".jsonl", "application/x-ndjson"),
    FileFormat.XLSX: (
        "Excel (xlsx)",
        ".xlsx",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ),
    FileFormat.MEMEVAL: ("MemEval labels", ".json", "application/json"),
    FileFormat.MEMEVAL_ZIP: ("MemEval labels in parts (memeval-zip)", ".zip", "application/zip"),
    FileFormat.ARCHIVE: ("A release's whole archive (zip)", ".zip", "application/zip"),
}
"""Each one's name, suffix and media type."""


def table_chunks(table: Table, file_format: FileFormat) -> Iterator[bytes]:
    writers = {"csv": csv_chunks, "jsonl": jsonl_chunks, "xlsx": xlsx_chunks}
    if file_format not in writers:
        raise Refused(f"Export {table.name} as one of: {', '.join(writers)}.")
    return writers[file_format](table)
