"""The records of a JSON file, however it lays them out."""

from collections.abc import Iterator
from json import JSONDecodeError
from typing import Any, NamedTuple

from annotations.core.errors import BadFile
from annotations.core.files.cursor import NOT_SPACE, Cursor
from annotations.core.files.decoding import OverLimit, decode, explain
from annotations.core.files.source import Source
from annotations.core.files.text import text_chunks, text_lines

LOOK_AHEAD = 4_000_000
"""How many characters of an object are read to tell a record from a collection of records."""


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
    if first not in "[{":
        raise ahead.bad("this is not JSON or JSON Lines, which start with { or [")
    if first == "[" or _is_collection(ahead):
        return _collections(source)
    return _lines(source) if _is_one_a_line(source.quietly()) else _objects(source)


def is_empty(source: Source) -> bool:
    return not Cursor(source.quietly()).peek()


def _is_collection(cursor: Cursor) -> bool:
    """Whether the object holds records. A record itself has some plain value, such as an id."""
    plain = False
    containers = 0
    try:
        for key in cursor.members():
            opening = cursor.peek()
            if key == "record_id":
                return False
            if key == "records" and opening == "[":
                return True
            if opening in ("[", "{"):
                containers += 1
                if key[:1].isdigit() and not plain:
                    return True
            else:
                plain = True
            if not _skip_value(cursor):
                break
    except BadFile:
        # Reading meets the same fault again, after the sound records that come before it.
        return containers > 0 and not plain
    return not plain


def _skip_value(cursor: Cursor) -> bool:
    for _ in cursor.elements() if cursor.peek() == "[" else [0]:
        cursor.value()
        if cursor.offset > LOOK_AHEAD:
            return False
    return True


def _is_one_a_line(source: Source) -> bool:
    head = next((chunk for chunk in text_chunks(source) if not chunk.isspace()), "")
    first, _, rest = head.lstrip().partition("\n")
    return not rest or first.rstrip().endswith("}") or rest.lstrip("\n").startswith("{")


def _lines(source: Source) -> Iterator[Item | BadFile]:
    position = 0
    for number, line in enumerate(text_lines(source), 1):
        if not (start := NOT_SPACE.search(line)):
            continue
        place = f"line {number}"
        try:
            value, end = decode(line.rstrip(), start.start())
            if extra := NOT_SPACE.search(line, end):
                raise JSONDecodeError("More text follows the record", line, extra.start())
        except JSONDecodeError as error:
            yield source.bad(explain(error), f"{place}, column {error.pos + 1}")
        except OverLimit as error:
            yield source.bad(str(error), place)
        else:
            yield Item(value, source.name, place, position)
        position += 1


def _objects(source: Source) -> Iterator[Item]:
    cursor = Cursor(source)
    position = 0
    while cursor.peek():
        yield Item(cursor.value(), source.name, f"record {position + 1}", position)
        position += 1


def _collections(source: Source) -> Iterator[Item]:
    cursor = Cursor(source)
    while opening := cursor.peek():
        if opening == "[":
            yield from _array(cursor, source.name)
        elif opening == "{":
            yield from _keyed(cursor, source.name)
        else:
            raise cursor.bad("this is not valid JSON (more text follows the end)")


def _array(cursor: Cursor, file: str) -> Iterator[Item]:
    for position in cursor.elements():
        yield Item(cursor.value(), file, f"record {position + 1}", position)


def _keyed(cursor: Cursor, file: str) -> Iterator[Item]:
    enveloped = False
    for key in cursor.members():
        if key == "records" and cursor.peek() == "[":
            enveloped = True
            yield from _array(cursor, file)
        elif enveloped or key in ("schema_version", "metadata"):
            cursor.value()
        elif cursor.peek() == "[":
            for position in cursor.elements():
                yield Item(cursor.value(), file, f"record {key}_{position}", position, key)
        else:
            yield Item(cursor.value(), file, f"record {key}", key=key)
