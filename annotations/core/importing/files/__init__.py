"""The one place that opens users' files. Everything streams, and every failure is a `BadFile`."""

from annotations.core.importing.files.items import Item, json_items, parse
from annotations.core.importing.files.sheets import open_archive
from annotations.core.importing.files.user_file import Progress, UserFile, storable, text_lines

__all__ = [
    "Item",
    "Progress",
    "UserFile",
    "json_items",
    "open_archive",
    "parse",
    "storable",
    "text_lines",
]
