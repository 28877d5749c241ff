"""Tables written as files, a few rows at a time."""

from annotations.core.exporting.tables.escaping import (
    escape_formula,
    escape_xlsx,
    unescape_formula,
    unescape_xlsx,
)
from annotations.core.exporting.tables.writers import (
    Cell,
    Table,
    csv_chunks,
    jsonl_chunks,
    line_chunks,
    xlsx_chunks,
)

__all__ = [
    "Cell",
    "Table",
    "csv_chunks",
    "escape_formula",
    "escape_xlsx",
    "jsonl_chunks",
    "line_chunks",
    "unescape_formula",
    "unescape_xlsx",
    "xlsx_chunks",
]
