"""Telling a trace file's format from its content, and reading it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from pydantic import ValidationError

from annotations.core.errors import BadFile
from annotations.core.files import Item, Progress, Source, json_items
from annotations.core.files.validation import describe
from annotations.core.readers.chains import UnknownEvent
from annotations.core.readers.classic import CLASSIC
from annotations.core.readers.format import Format, Result
from annotations.core.readers.native import NATIVE
from annotations.core.readers.other_kinds import other_kind

FORMATS = (NATIVE, CLASSIC)
RECORDS_TO_DETECT = 100


@dataclass(frozen=True)
class TraceFile:
    """A file of a known format. Each iteration streams it from the start.

    A bad record is yielded as a `BadFile`; a fault that ends the reading is raised as one.
    """

    name: str
    format: str
    _read: Callable[[], Iterator[Result]]

    def __iter__(self) -> Iterator[Result]:
        return self._read()


def read_traces(
    path: Path, *, name: str | None = None, progress: Progress | None = None
) -> TraceFile:
    """Open a trace file. `progress` is told how many of its bytes have been read so far."""
    source = Source.at(path, name=name, progress=progress)
    found = _detect(source.quietly())
    return TraceFile(source.name, found.name, partial(_results, source, found))


def _detect(source: Source) -> Format:
    first: Item | BadFile | None = None
    for item in islice(json_items(source), RECORDS_TO_DETECT):
        first = first or item
        if isinstance(item, Item) and isinstance(item.value, dict):
            if advice := other_kind(item.value):
                raise source.bad(advice)
            if found := next((each for each in FORMATS if each.matches(item.value)), None):
                return found
    if first is None:
        raise source.bad("the file holds no records")
    if isinstance(first, BadFile):
        raise first
    raise first.bad(
        "this is no trace format that we know; a native record needs the fields id, question, "
        "reference_answer and response"
    )


def _results(source: Source, found: Format) -> Iterator[Result]:
    for item in json_items(source):
        yield item if isinstance(item, BadFile) else _result(item, found)


def _result(item: Item, found: Format) -> Result:
    try:
        return found.read(item)
    except BadFile as error:
        return error
    except ValidationError as error:
        return describe(error, item)
    except UnknownEvent as error:
        return item.bad(str(error), "event")
