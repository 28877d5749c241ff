"""The one place that opens users' files. Everything streams, and every failure is a `BadFile`."""

from annotations.core.importing.files.archives import open_archive
from annotations.core.importing.files.items import Item, json_items
from annotations.core.importing.files.source import Progress, Source
from annotations.core.importing.files.text import storable, text_lines
from annotations.core.importing.files.validation import parse

__all__ = [
    "Item",
    "Progress",
    "Source",
    "json_items",
    "open_archive",
    "parse",
    "storable",
    "text_lines",
]
