"""What an import takes in, and what it has to tell afterwards."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from hashlib import file_digest
from operator import attrgetter
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from annotations.core.errors import BadFile, Conflict
from annotations.core.importing.files import Item, UserFile, read_each
from annotations.core.records import CaseRecord

Entry = TypeVar("Entry", covariant=True)

MESSAGES_KEPT = 20
SAMPLES_KEPT = 3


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


@dataclass(frozen=True)
class FieldUse:
    name: str
    path: str
    first: str
    """Its value in the first record."""


@dataclass
class Layout:
    """How a file of unknown format was read, and what else it offers."""

    file: str
    records: list[str]
    """The keys under which it has records."""
    paths: dict[str, str]
    """Each with a sample value."""
    fields: list[FieldUse]
    verdicts: list[str] = field(default_factory=list)
    """The values of its judge's field, where the person must say which mean right."""


Result = CaseRecord | BadFile | Notice
"""What a reader of traces yields."""


class UnclearLayout(BadFile):
    """The file can be read once somebody says which of its paths hold what."""

    def __init__(self, layout: Layout, cause: str) -> None:
        super().__init__(layout.file, "", cause)
        self.layout = layout


@dataclass(frozen=True)
class InputFile(Generic[Entry]):
    """The entries of one file, or some made in code. A file's are streamed, and only once.

    A bad record is yielded as a `BadFile`; a fault that ends the reading is raised as one.
    """

    name: str
    items: Iterable[Any]
    """The entries, or else the records from which `read` makes them."""
    format: str = ""
    path: Path | None = None
    size: int = 0
    """How many bytes a whole reading reports as progress."""
    layout: Layout | None = None
    read: Callable[[Item], object] | None = None

    @classmethod
    def of(cls, source: UserFile, name: str, items: Iterable[object], **more: Any) -> Self:
        return cls(source.name, items, name, source.path, source.size(), **more)

    @property
    def entries(self) -> Iterable[Entry | BadFile | Notice]:
        return read_each(self.items, self.read) if self.read else self.items

    def sha256(self) -> str:
        if self.path is None or not self.path.is_file():
            return ""
        with self.path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()


@dataclass
class ImportReport:
    """What an import did, or would do. Every entry is in exactly one of the first five counts."""

    added: int = 0
    filled: int = 0
    """Traces for cases that had none."""
    unchanged: int = 0
    conflicting: int = 0
    invalid: int = 0
    created_cases: int = 0
    """Cases made for labels that had none."""
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    more_notices: int = 0
    samples: list[str] = field(default_factory=list)
    summary: str = ""
    """Whatever else the import achieved, as sentences."""
    layouts: list[Layout] = field(default_factory=list)
    proposed_set: str = ""
    """Another set that already has these cases, or a new one for another system's."""
    annotators: list[str] = field(default_factory=list)
    """Those that a label table names."""
    imports: list[int] = field(default_factory=list, compare=False)
    """The ids under which the files were stored."""

    @property
    def skipped(self) -> int:
        return self.conflicting + self.invalid

    @property
    def more_problems(self) -> int:
        return self.skipped - len(self.problems)

    def confirm(self, preview: "ImportReport | None") -> None:
        """Call it last before anything becomes visible."""
        counts = attrgetter("added", "filled", "unchanged", "conflicting", "invalid", "notices")
        if preview and counts(self) != counts(preview):
            raise Conflict(
                "The study has changed since the preview. This is what an import would do now."
            )

    def skip(self, problem: BadFile) -> None:
        if isinstance(problem, ConflictingEntry):
            self.conflicting += 1
        else:
            self.invalid += 1
        if len(self.problems) < MESSAGES_KEPT:
            self.problems.append(str(problem))

    def note(self, notice: Notice | str, *, first: bool = False) -> None:
        if str(notice) not in self.notices:
            self.notices.insert(0 if first else MESSAGES_KEPT, str(notice))
        if len(self.notices) > MESSAGES_KEPT:
            self.notices.pop()
            self.more_notices += 1

    def sample(self, text: str) -> None:
        if text and len(self.samples) < SAMPLES_KEPT:
            self.samples.append(text[:300])


class ConflictingEntry(BadFile):
    """An entry that is sound, but contradicts what the study holds."""
