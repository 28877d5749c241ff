from collections.abc import Iterator
from enum import StrEnum

from annotations.core.errors import Refused
from annotations.core.exporting.tables.writers import Table, csv_chunks, jsonl_chunks, xlsx_chunks


class FileFormat(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    XLSX = "xlsx"
    MEMEVAL = "memeval"
    MEMEVAL_ZIP = "memeval-zip"

    @property
    def display(self) -> str:
        return _FORMATS[self][0]

    @property
    def suffix(self) -> str:
        return _FORMATS[self][1]

    @property
    def media_type(self) -> str:
        return _FORMATS[self][2]

    @property
    def binary(self) -> bool:
        return self in (FileFormat.XLSX, FileFormat.MEMEVAL_ZIP)


_FORMATS = {
    FileFormat.CSV: ("CSV", ".csv", "text/csv; charset=utf-8"),
    FileFormat.JSONL: ("JSON Lines", ".jsonl", "application/x-ndjson"),
    FileFormat.XLSX: (
        "Excel (xlsx)",
        ".xlsx",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ),
    FileFormat.MEMEVAL: ("MemEval labels", ".json", "application/json"),
    FileFormat.MEMEVAL_ZIP: ("MemEval labels in parts (memeval-zip)", ".zip", "application/zip"),
}
_WRITERS = {
    FileFormat.CSV: csv_chunks,
    FileFormat.JSONL: jsonl_chunks,
    FileFormat.XLSX: xlsx_chunks,
}


def table_chunks(table: Table, file_format: FileFormat) -> Iterator[bytes]:
    if file_format not in _WRITERS:
        raise Refused(f"Export {table.name} as one of: {', '.join(_WRITERS)}.")
    return _WRITERS[file_format](table)
