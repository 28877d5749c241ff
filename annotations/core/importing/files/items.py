"""The records of a JSON file, however it lays them out, and checking one against a model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from annotations.core.errors import BadFile
from annotations.core.importing.files.json_reader import JsonReader
from annotations.core.importing.files.user_file import UserFile, text_chunks

LOOK_AHEAD = 4_000_000
"""How many characters of an object are read to tell a record from a collection of records."""

Model = TypeVar("Model", bound=BaseModel)

CAUSES = {
    "missing": "it is missing or null",
    "string_too_short": "it is empty",
    "too_short": "it is empty",
}
EXPECTED = {
    "string_type": "text",
    "model_type": "an object",
    "dataclass_type": "an object",
    "dict_type": "an object",
    "list_type": "a list",
    "tuple_type": "a list",
    "float_type": "a number",
    "float_parsing": "a number",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
}
FOUND = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}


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


Layout = Callable[[JsonReader], Iterator[Item]]
"""Reads the records out of an object that holds several."""


def json_items(source: UserFile) -> Iterator[Item | BadFile]:
    """Stream the records of any of these layouts:

    - JSON Lines, or objects that follow one another over several lines each;
    - `[record, …]`, or the same as the `records` of an envelope;
    - `{key: record, …}` and `{key: [record, …], …}`.

    A bad line of JSON Lines is yielded as a `BadFile`, since the lines after it can still be
    read. Any other fault is raised.
    """
    ahead, reader = JsonReader(source.quietly()), JsonReader(source)
    first = ahead.peek()
    if not first:
        raise source.bad("the file is empty")
    if first == "[":
        return _collections(reader, _keyed)
    if first == "{" and (layout := _layout(ahead)):
        return _collections(reader, layout)
    line, next_line = _first_lines(source)
    records_follow = next_line.startswith("{") and next_line.endswith("}")
    if first != "{" and not records_follow:
        raise ahead.bad("this is not JSON or JSON Lines, which start with { or [")
    if next_line.startswith("{") or line.endswith("}") or not next_line:
        return _lines(reader)
    return _objects(reader)


def has_lines(source: UserFile) -> bool:
    line, next_line = _first_lines(source)
    whole = line.startswith("{") and line.endswith("}")
    return next_line.startswith("{") and (
        whole or (next_line.endswith("}") and line[:1] not in "[{")
    )


def json_lines(source: UserFile) -> Iterator[Item | BadFile]:
    return _lines(JsonReader(source))


def is_empty(source: UserFile) -> bool:
    return not JsonReader(source.quietly()).peek()


def _layout(reader: JsonReader) -> Layout | None:
    """None for a record, which has some plain value, such as an id, where a collection has none."""
    plain = containers = False
    # Reading meets a fault again, after the sound records that come before it.
    with suppress(BadFile):
        for key in reader.members():
            opening = reader.peek()
            if key == "record_id":
                return None
            if key == "records" and opening == "[":
                return _enveloped
            if opening in ("[", "{"):
                containers = True
            elif key != "schema_version":
                plain = True
            if key.isdigit() or not _skip_value(reader):
                break
    return _keyed if containers and not plain else None


def _skip_value(reader: JsonReader) -> bool:
    for _ in reader.elements() if reader.peek() == "[" else [0]:
        reader.value()
        if reader.offset > LOOK_AHEAD:
            return False
    return True


def _first_lines(source: UserFile) -> tuple[str, str]:
    """The first two lines that are not blank, as far as the first chunk holds them."""
    head = next((chunk for chunk in text_chunks(source.quietly()) if not chunk.isspace()), "")
    first, _, rest = head.lstrip().partition("\n")
    return first.rstrip(), rest.lstrip().partition("\n")[0].rstrip()


def _lines(reader: JsonReader) -> Iterator[Item | BadFile]:
    for position, _ in enumerate(iter(reader.peek, "")):
        number, _column = reader.locate()
        item = Item(reader.line(), reader.source.name, f"line {number}", position)
        yield item.value if isinstance(item.value, BadFile) else item


def _objects(reader: JsonReader) -> Iterator[Item]:
    for position, _ in enumerate(iter(reader.peek, "")):
        yield Item(reader.value(), reader.source.name, f"record {position + 1}", position)


def _collections(reader: JsonReader, layout: Layout) -> Iterator[Item]:
    while opening := reader.peek():
        if opening not in "[{":
            raise reader.bad("this is not valid JSON (more text follows the end)")
        yield from _array(reader) if opening == "[" else layout(reader)


def _array(reader: JsonReader) -> Iterator[Item]:
    for position in reader.elements():
        yield Item(reader.value(), reader.source.name, f"record {position + 1}", position)


def _enveloped(reader: JsonReader) -> Iterator[Item]:
    for key in reader.members():
        if key == "records":
            yield from _array(reader)
        else:
            reader.value()


def _keyed(reader: JsonReader) -> Iterator[Item]:
    for key in reader.members():
        if key in ("schema_version", "metadata"):
            reader.value()
        elif reader.peek() == "[":
            for item in _array(reader):
                yield item._replace(place=f"record {key}_{item.position}", key=key)
        else:
            yield Item(reader.value(), reader.source.name, f"record {key}", key=key)


def parse(model: type[Model], item: Item) -> Model:
    """The item as the model, or a raised `BadFile`. A null counts as a field left out."""
    try:
        return model.model_validate(item.value)
    except ValidationError:
        pass
    try:
        return model.model_validate(_without_nulls(item.value))
    except ValidationError as error:
        raise describe(error, item) from None


def describe(error: ValidationError, item: Item) -> BadFile:
    fault = error.errors(include_url=False)[0]
    if expected := EXPECTED.get(fault["type"]):
        cause = f"expected {expected}, found {FOUND.get(type(fault['input']), 'a number')}"
    else:
        message = fault["msg"].removeprefix("Value error, ")
        cause = CAUSES.get(fault["type"], message[:1].lower() + message[1:])
    return item.bad(cause, _path(fault["loc"]))


def _path(steps: Sequence[int | str]) -> str:
    # pydantic names the branch of a union as if it were a field.
    steps = [step for step in steps if step != "str" and "[" not in str(step)]
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return path.removeprefix(".")


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(child) for key, child in value.items() if child is not None}
    if isinstance(value, list):
        return [_without_nulls(child) for child in value]
    return value
