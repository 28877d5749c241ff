"""What a reader is, and what it yields."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from annotations.core.errors import BadFile
from annotations.core.importing.files import Item
from annotations.core.importing.inputs import Notice
from annotations.core.records import CaseRecord

Fields = Mapping[str, Any]
Result = CaseRecord | BadFile | Notice


@dataclass(frozen=True)
class Format:
    name: str
    matches: Callable[[Fields], bool]
    read: Callable[[Item], CaseRecord]
    """Raises `BadFile` for a record that it cannot use."""
