"""What a person or a dataset tells the reader about a results file, and what it says back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from annotations.core.errors import Refused
from annotations.core.importing.dialogues.entries import KnownQuestion
from annotations.core.importing.files import UserFile

FIELDS = (
    "id",
    "question",
    "reference_answer",
    "response",
    "category",
    "retrieved",
    "judged_correct",
)


Dataset = Mapping[str, Sequence[KnownQuestion]]
"""By `question_key`."""


@dataclass(frozen=True)
class ReadingOptions:
    records: str = ""
    """The keys that lead to the records."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """Paths by the names of `FIELDS`. A blank path says that the file has no such field."""
    dataset: Callable[[], Dataset] = dict
    """Called only for a file that needs it."""
    right: Sequence[str] = ()
    """The verdicts that mean right, in a file that has words of its own."""
    dialogues: Sequence[UserFile] = ()
    """The dataset's files, for a kind of file that has no questions."""


def fields_of_side(fields: Mapping[str, str], side: str) -> dict[str, str]:
    """In a comparison, a field such as `after:response` holds for one file only."""
    named = sorted((*name.rpartition(":")[::2], path) for name, path in fields.items())
    return {name: path for whose, name, path in named if whose in ("", side)}


def parse_fields(pairs: Sequence[str], sides: Sequence[str] = ()) -> dict[str, str]:
    """From `NAME=PATH`, or `SIDE:NAME=PATH`."""
    fields = {}
    for pair in pairs:
        name, equals, path = pair.partition("=")
        side, _, bare_name = name.strip().rpartition(":")
        if not equals or bare_name not in FIELDS or side not in ("", *sides):
            raise Refused(f"{pair!r} is not NAME=PATH, where NAME is one of {', '.join(FIELDS)}.")
        fields[name.strip()] = path.strip()
    return fields
