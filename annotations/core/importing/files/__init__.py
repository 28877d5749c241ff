"""The one place that opens users' files. Everything streams, and every failure is a `BadFile`."""

from annotations.core.importing.files.items import Fields, Item, json_items, parse, read_each
from annotations.core.importing.files.user_file import Progress, UserFile, storable

__all__ = ["Fields", "Item", "Progress", "UserFile", "json_items", "parse", "read_each", "storable"]
