"""Keeps text as text in a spreadsheet. Each escape has an exact inverse."""

import re

# Apostrophes before a formula count as part of it, or the inverse would eat a writer's own.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@－＝＋＠])")
# XML forbids these characters or, for a carriage return, rewrites it.
_UNFIT = r"[\x00-\x08\x0b-\x1f\ufffe\uffff]"
_XLSX_UNFIT = re.compile(rf"{_UNFIT}|_(?=x[0-9A-Fa-f]{{4}}(?:_|{_UNFIT}))")
_XLSX_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff]|[Ff]{3}[EFef])_")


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
