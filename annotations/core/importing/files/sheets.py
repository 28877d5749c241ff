"""The rows of a delimited file or a workbook, as text."""

import csv
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, NamedTuple
from zipfile import ZipFile

from annotations.core.errors import BadFile
from annotations.core.exporting.tables import unescape_formula, unescape_xlsx
from annotations.core.importing.files import limits
from annotations.core.importing.files.user_file import (
    ZIP,
    UserFile,
    storable,
    text_chunks,
    text_lines,
)

DELIMITERS = ",;\t|"
ROWS_ABOVE_HEADER = 50
TOO_MANY_CELLS = "it has more cells than the header; a cell with a comma needs quotation marks"

IsHeader = Callable[[list[str]], bool]
"""It is given the cells that are not blank, without their padding."""


class SheetRow(NamedTuple):
    place: str
    cells: dict[int, str]
    """Those that are not empty, by column. A sheet may be thousands of empty columns wide."""
    width: int
    is_header: bool
    delimiter: str = ""

    def overflows(self, last_column: int) -> bool:
        filled = (column for column, cell in self.cells.items() if cell.strip())
        return bool(self.delimiter) and max(filled, default=0) > last_column


def is_workbook(source: UserFile) -> bool:
    return source.head().startswith(ZIP)


def is_json(source: UserFile) -> bool:
    if is_workbook(source):
        return False
    chunks = (chunk.lstrip() for chunk in text_chunks(source.ahead(), errors="replace"))
    start = next(filter(None, chunks), "")
    if not start:
        raise source.bad("the file is empty")
    lines = start.split("\n", 2)
    titled = len(lines) > 1 and lines[1].startswith('{"') and lines[1].rstrip().endswith("}")
    if not titled and re.match(r"```\w*\s+[\[{]", start):
        raise source.bad("the JSON is inside a Markdown fence; remove the lines that have ```")
    return titled or start[0] == "{" or (start[0] == "[" and start[1:].lstrip()[:1] in "{]")


def refuse_text_above_json(source: UserFile) -> None:
    """For a file with no header. In a table, a cell may hold JSON."""
    start = next(text_chunks(source.ahead(), errors="replace"), "")
    if re.search(r'^(\[\s*)?\{\s*"', start, re.MULTILINE):
        raise source.bad("the JSON has other text above it; remove that, and any Markdown fence")


def table_rows(source: UserFile, is_header: IsHeader) -> Iterator[SheetRow]:
    return (_workbook_rows if is_workbook(source) else _delimited_rows)(source, is_header)


def _delimited_rows(source: UserFile, is_header: IsHeader) -> Iterator[SheetRow]:
    """The rows from the header on. The delimiter is the one that makes a line a header."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_CHARACTERS))
    lines = text_lines(source)
    for above, line in enumerate(islice(lines, ROWS_ABOVE_HEADER), 1):
        for delimiter in DELIMITERS:
            padded = f"{delimiter} " in line
            header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=padded))
            if is_header(_filled(header)):
                cells = dict(enumerate(header))
                yield SheetRow(f"line {above}", cells, len(cells), is_header=True)
                yield from _records(source, lines, above, delimiter, padded)
                return


def _records(
    source: UserFile, lines: Iterator[str], above: int, delimiter: str, padded: bool
) -> Iterator[SheetRow]:
    # Unless strict, a quotation mark left open swallows the rows after it without a word.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=True)
    place = f"line {above + 1}"
    try:
        for cells in reader:
            filled = {n: unescape_formula(cell) for n, cell in enumerate(cells) if cell}
            yield SheetRow(place, filled, len(cells), is_header=False, delimiter=delimiter)
            place = f"line {above + reader.line_num + 1}"
    except csv.Error as error:
        cause = f"a quotation mark is left open, or not doubled inside a cell ({error})"
        raise source.bad(cause, place) from None


def _workbook_rows(source: UserFile, is_header: IsHeader) -> Iterator[SheetRow]:
    """The rows from the header on, of every visible sheet that has one."""
    from openpyxl import load_workbook

    try:
        with open_archive(source) as archive:
            with warnings.catch_warnings(action="ignore"):
                book = load_workbook(archive, read_only=True, data_only=True, keep_links=False)
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    # Some programs state a sheet's size wrongly, and rows past it would be lost.
                    sheet.reset_dimensions()
                    yield from _sheet(sheet.title, sheet.iter_rows(values_only=True), is_header)
    except BadFile:
        raise
    except Exception:  # openpyxl has no one error for a damaged file.
        advice = "unpack a zip archive, and save any other workbook as xlsx or CSV"
        raise source.bad(f"this is not an xlsx workbook that can be read; {advice}") from None


def _sheet(title: str, rows: Iterator[Sequence[object]], is_header: IsHeader) -> Iterator[SheetRow]:
    found = False
    for number, values in enumerate(rows, 1):
        filled = ((n, value) for n, value in enumerate(values) if value is not None)
        cells = {n: storable(unescape_xlsx(cell_text(value))) for n, value in filled}
        if not cells and found:
            continue
        if found or is_header(_filled(cells.values())):
            yield SheetRow(f"sheet {title}, row {number}", cells, len(values), is_header=not found)
            found = True
        elif number >= ROWS_ABOVE_HEADER:
            return


def _filled(cells: Iterable[str]) -> list[str]:
    return list(filter(None, map(str.strip, cells)))


def cell_text(value: object) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, list):
        return "|".join(map(cell_text, value))
    return str(value)


@contextmanager
def open_archive(source: UserFile) -> Iterator[IO[bytes]]:
    """The archive as a seekable file, once its contents are known to be within the limit."""
    too_large = source.too_large(f"{limits.size(limits.ARCHIVE_BYTES)}; save it as CSV")
    with TemporaryFile() as copy:
        for chunk in source.chunks():
            copy.write(chunk)
            if copy.tell() > limits.ARCHIVE_BYTES:
                raise too_large
        # zipfile stops at a member's declared size, so the declaration can be trusted.
        if sum(member.file_size for member in ZipFile(copy).infolist()) > limits.ARCHIVE_BYTES:
            raise too_large
        yield copy
