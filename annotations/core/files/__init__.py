"""The one place that opens users' files. Everything streams, and every failure is a `BadFile`."""

from annotations.core.files.archives import open_archive
from annotations.core.files.items import Item, json_items
from annotations.core.files.source import Progress, Source
from annotations.core.files.text import storable, text_lines
from annotations.core.files.validation import parse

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
