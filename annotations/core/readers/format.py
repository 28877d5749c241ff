"""What a reader is, and what it yields."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from annotations.core.errors import BadFile
from annotations.core.files import Item
from annotations.core.records import CaseRecord

Fields = Mapping[str, Any]


@dataclass(frozen=True)
class Notice:
    """Something to tell the person importing. It is neither a case nor an error."""

    file: str
    place: str
    message: str

    @classmethod
    def about(cls, item: Item, message: str) -> "Notice":
        return cls(item.file, item.place, message)

    def __str__(self) -> str:
        return ": ".join(part for part in (self.file, self.place, self.message) if part)


Result = CaseRecord | BadFile | Notice


@dataclass(frozen=True)
class Format:
    name: str
    matches: Callable[[Fields], bool]
    read: Callable[[Item], CaseRecord | Notice]
    """Raises `BadFile` for a record that it cannot use."""


@dataclass(frozen=True)
class TraceFile:
    """A file of a known format. Each iteration streams it from the start.

    A bad record is yielded as a `BadFile`; a fault that ends the reading is raised as one.
    """

    name: str
    format: str
    size: int
    """How many bytes a whole reading reports as progress."""
    _read: Callable[[], Iterator[Result]]

    def __iter__(self) -> Iterator[Result]:
        return self._read()
