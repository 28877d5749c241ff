"""The records of a JSON file, however it lays them out."""

from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from itertools import count
from json import JSONDecodeError
from typing import Any, NamedTuple

from annotations.core.errors import BadFile
from annotations.core.importing.files.cursor import NOT_SPACE, Cursor
from annotations.core.importing.files.decoding import OverLimit, decode, explain
from annotations.core.importing.files.source import Source
from annotations.core.importing.files.text import text_blocks, text_chunks

LOOK_AHEAD = 4_000_000
"""How many characters of an object are read to tell a record from a collection of records."""


class Layout(Enum):
    """What a file's first object is."""

    RECORD = auto()
    ENVELOPE = auto()
    KEYED = auto()


class Item(NamedTuple):
    """One record, not yet checked."""

    value: Any
    file: str
    place: str
    """Where a person finds it: `line 3`, `record 3` or `record 0_2`."""
    position: int = 0
    """From 0, in its array or among the lines that are not blank."""
    key: str | None = None
    """The name that it, or its array, has in a top-level object."""

    def bad(self, cause: str, field: str = "") -> BadFile:
        return BadFile(self.file, f"{self.place}, field {field}" if field else self.place, cause)


def json_items(source: Source) -> Iterator[Item | BadFile]:
    """Stream the records of any of these layouts:

    - JSON Lines, or objects that follow one another over several lines each;
    - `[record, …]`, or the same as the `records` of an envelope;
    - `{key: record, …}` and `{key: [record, …], …}`.

    A bad line of JSON Lines is yielded as a `BadFile`, since the lines after it can still be
    read. Any other fault is raised.
    """
    ahead = Cursor(source.quietly())
    first = ahead.peek()
    if not first:
        raise source.bad("the file is empty")
    if first == "[":
        return _collections(source, enveloped=False)
    if first == "{" and (layout := _layout(ahead)) is not Layout.RECORD:
        return _collections(source, enveloped=layout is Layout.ENVELOPE)
    line, next_line = _first_lines(source)
    records_follow = next_line.startswith("{") and next_line.endswith("}")
    if first != "{" and not records_follow:
        raise ahead.bad("this is not JSON or JSON Lines, which start with { or [")
    if next_line.startswith("{") or line.endswith("}") or not next_line:
        return _lines(source)
    return _objects(source)


def is_empty(source: Source) -> bool:
    return not Cursor(source.quietly()).peek()


def _layout(cursor: Cursor) -> Layout:
    """A record has some plain value, such as an id, where a keyed collection has none."""
    plain = containers = False
    # Reading meets a fault again, after the sound records that come before it.
    with suppress(BadFile):
        for key in cursor.members():
            opening = cursor.peek()
            if key == "record_id":
                return Layout.RECORD
            if key == "records" and opening == "[":
                return Layout.ENVELOPE
            if opening in ("[", "{"):
                containers = True
            elif key != "schema_version":
                plain = True
            if key.isdigit() or not _skip_value(cursor):
                break
    return Layout.KEYED if containers and not plain else Layout.RECORD


def _skip_value(cursor: Cursor) -> bool:
    for _ in cursor.elements() if cursor.peek() == "[" else [0]:
        cursor.value()
        if cursor.offset > LOOK_AHEAD:
            return False
    return True


def _first_lines(source: Source) -> tuple[str, str]:
    """The first two lines that are not blank, as far as the first chunk holds them."""
    head = next((chunk for chunk in text_chunks(source.quietly()) if not chunk.isspace()), "")
    first, _, rest = head.lstrip().partition("\n")
    return first.rstrip(), rest.lstrip().partition("\n")[0].rstrip()


def _lines(source: Source) -> Iterator[Item | BadFile]:
    positions = count()
    for first, block in text_blocks(source):
        if block.isspace():
            continue
        for number, line in enumerate(block.split("\n"), first):
            if start := NOT_SPACE.search(line):
                yield _line(source, line.rstrip(), start.start(), number, next(positions))


def _line(source: Source, line: str, start: int, number: int, position: int) -> Item | BadFile:
    try:
        value, end = decode(line, start)
        if extra := NOT_SPACE.search(line, end):
            raise JSONDecodeError("More text follows the record", line, extra.start())
    except JSONDecodeError as error:
        return source.bad(explain(error), f"line {number}, column {error.pos + 1}")
    except OverLimit as error:
        return source.bad(str(error), f"line {number}")
    return Item(value, source.name, f"line {number}", position)


def _objects(source: Source) -> Iterator[Item]:
    cursor = Cursor(source)
    position = 0
    while cursor.peek():
        yield Item(cursor.value(), source.name, f"record {position + 1}", position)
        position += 1


def _collections(source: Source, *, enveloped: bool) -> Iterator[Item]:
    cursor = Cursor(source)
    while opening := cursor.peek():
        if opening == "[":
            yield from _array(cursor, source.name)
        elif opening == "{":
            yield from (_enveloped if enveloped else _keyed)(cursor, source.name)
        else:
            raise cursor.bad("this is not valid JSON (more text follows the end)")


def _array(cursor: Cursor, file: str) -> Iterator[Item]:
    for position in cursor.elements():
        yield Item(cursor.value(), file, f"record {position + 1}", position)


def _enveloped(cursor: Cursor, file: str) -> Iterator[Item]:
    for key in cursor.members():
        if key == "records":
            yield from _array(cursor, file)
        else:
            cursor.value()


def _keyed(cursor: Cursor, file: str) -> Iterator[Item]:
    for key in cursor.members():
        if key in ("schema_version", "metadata"):
            cursor.value()
        elif cursor.peek() == "[":
            for position in cursor.elements():
                yield Item(cursor.value(), file, f"record {key}_{position}", position, key)
        else:
            yield Item(cursor.value(), file, f"record {key}", key=key)
