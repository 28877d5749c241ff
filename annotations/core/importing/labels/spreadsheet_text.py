"""Telling a cell that a spreadsheet rewrote from one that says something else."""

import re
from contextlib import suppress
from datetime import datetime

from annotations.core.importing.comparison import same_text

NUMBER = re.compile(r"-?\d{1,15}(?:\.\d*)?")
REWRITTEN_DATE = re.compile(r"\d{4}-\d\d-\d\d|(?:\d\d?-)?[A-Za-z]{3}-\d\d")
TYPED_DATES = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%B %Y", "%b %Y")


def same_cell(cell: str, text: str) -> bool:
    """Saving a table again rewrites bare numbers and dates, and in Windows-1252 loses letters."""
    if same_text(cell, text) or same_text(cell, text.encode("cp1252", "replace").decode("cp1252")):
        return True
    cell, text = cell.strip(), text.strip()
    if NUMBER.fullmatch(cell) and NUMBER.fullmatch(text):
        return float(cell) == float(text)
    if REWRITTEN_DATE.fullmatch(cell):
        rewritten = _date(cell, ("%Y-%m-%d", "%d-%b-%y", "%b-%y"))
        return rewritten is not None and rewritten == _date(text.replace(",", ""), TYPED_DATES)
    return False


def _date(text: str, layouts: tuple[str, ...]) -> datetime | None:
    for layout in layouts:
        with suppress(ValueError):
            return datetime.strptime(text, layout)  # noqa: DTZ007
    return None
