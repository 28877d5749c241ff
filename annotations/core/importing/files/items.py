"""The one walk through a JSON file, however it lays its records out, and reading each record."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from annotations.core.errors import BadFile
from annotations.core.importing.files.json_reader import JsonReader
from annotations.core.importing.files.user_file import UserFile, text_chunks

Model = TypeVar("Model", bound=BaseModel)
Entry = TypeVar("Entry")
Fields = Mapping[str, Any]
Keys = tuple[str, ...]
InObject = Callable[[JsonReader, int], Iterator[Entry]]
"""Consumes an object at the top of a file, and is told its position."""

LOOK_AHEAD = 4_000_000
"""How many characters of an object are read to tell a record from a collection of records."""
SAMPLE_KEYS = ({"qa", "conversation"}, {"qa", "session_1"})
"""They mark one dialogue with its questions, which may have no plain value."""
NOT_JSON = "this is not JSON or JSON Lines, which start with { or ["
MORE_TEXT = "this is not valid JSON (more text follows the end)"

CAUSES = {
    "missing": "it is missing or null",
    **dict.fromkeys(("string_too_short", "too_short"), "it is empty"),
}
EXPECTED = {
    "string_type": "text",
    **dict.fromkeys(("model_type", "dataclass_type", "dict_type"), "an object"),
    **dict.fromkeys(("list_type", "tuple_type"), "a list"),
    **dict.fromkeys(("float_type", "float_parsing"), "a number"),
    **dict.fromkeys(("int_type", "int_parsing"), "a whole number"),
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
    text: str = ""
    """Its JSON, where it was parsed alone."""

    def bad(self, cause: str, field: str = "") -> BadFile:
        return BadFile(self.file, f"{self.place}, field {field}" if field else self.place, cause)

    @property
    def fields(self) -> Fields:
        """A value that is no object has none."""
        return self.value if isinstance(self.value, dict) else {}


class BadField(Exception):
    """Its arguments are the cause and the field. `read_each` adds the file and the record."""


def walk(source: UserFile, in_object: InObject[Entry]) -> Iterator[Item | BadFile | Entry]:
    """Stream the lines of JSON Lines, or else the elements of each array at the top of the file.

    A bad line is yielded as a `BadFile`, since the lines after it can still be read. Any other
    fault is raised.
    """
    line, next_line = _first_lines(source)
    whole = line.startswith("{") and line.endswith("}")
    titled = next_line.endswith("}") and line[:1] not in "[{"
    if next_line.startswith("{") and (whole or titled):
        return _lines(JsonReader(source))
    return _values(JsonReader(source), in_object)


def json_items(source: UserFile) -> Iterator[Item | BadFile]:
    """Stream the records of any of these layouts:

    - JSON Lines, or objects that follow one another over several lines each;
    - `[record, …]`, or the same as the `records` of an envelope;
    - `{key: record, …}` and `{key: [record, …], …}`.
    """
    ahead = JsonReader(source.ahead())
    if not ahead.peek():
        raise source.bad("the file is empty")
    if ahead.peek() != "{":
        return walk(source, _keyed)
    if layout := _layout(ahead):
        return _values(JsonReader(source), layout)
    line, next_line = _first_lines(source)
    # The first line may be the damaged one, or longer than a look ahead.
    if next_line.startswith("{") or line.endswith("}") or not next_line:
        return _lines(JsonReader(source))
    return _values(JsonReader(source), _record)


def sound(entries: Iterable[Entry | BadFile]) -> Iterator[Entry]:
    """For a file that is of no use in part: a bad record is raised."""
    for entry in entries:
        if isinstance(entry, BadFile):
            raise entry
        yield entry


def objects(value: Any) -> list[dict[str, Any]]:
    """The objects in a list that has not been checked yet. Anything else has none."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def first_fields(source: UserFile) -> Fields:
    """Those of the first record. Raises the fault of a file that has none."""
    fault = source.bad("the file holds no records")
    for item in json_items(source.ahead()):
        if isinstance(item, Item):
            return item.fields
        fault = item
    raise fault


def read_each(items: Iterable[object], read: Callable[[Item], object]) -> Iterator[Any]:
    """The entry or entries that `read` makes of each record, or else a `BadFile`.

    Whatever is no record, such as a bad line or a notice, is passed on.
    """
    for item in items:
        if not isinstance(item, Item):
            yield item
            continue
        try:
            found = read(item)
            yield from found if isinstance(found, Iterator) else [found]
        except BadFile as error:
            yield error
        except BadField as error:
            yield item.bad(*error.args)
        except ValidationError as error:
            yield describe(error, item)


def array_items(reader: JsonReader, keys: Keys = ()) -> Iterator[Item]:
    """The elements of the array to which these keys lead."""
    key = None if keys in ((), ("records",)) else keys[-1]
    for position in reader.elements():
        place = f"record {position + 1}" if key is None else f"record {key}_{position}"
        yield Item(reader.value(), reader.source.name, place, position, key, reader.parsed)


def _layout(reader: JsonReader) -> InObject[Item] | None:
    """None for a record, which has some plain value, such as an id, where a collection has none."""
    plain = containers = False
    keys = set()
    # Reading meets a fault again, after the sound records that come before it.
    with suppress(BadFile):
        for key in reader.members():
            opening = reader.peek()
            keys.add(key)
            if key == "record_id" or any(keys >= sample for sample in SAMPLE_KEYS):
                return None
            if key == "records" and opening == "[":
                return partial(_keyed, enveloped=True)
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
    head = next((chunk for chunk in text_chunks(source.ahead()) if not chunk.isspace()), "")
    first, _, rest = head.lstrip().partition("\n")
    return first.rstrip(), rest.lstrip().partition("\n")[0].rstrip()


def _lines(reader: JsonReader) -> Iterator[Item | BadFile]:
    for position, _ in enumerate(iter(reader.peek, "")):
        place = f"line {reader.locate()[0]}"
        item = Item(reader.line(), reader.source.name, place, position, text=reader.parsed)
        yield item.value if isinstance(item.value, BadFile) else item


def _values(reader: JsonReader, in_object: InObject[Entry]) -> Iterator[Item | Entry]:
    for position, opening in enumerate(iter(reader.peek, "")):
        if opening not in "[{":
            raise reader.bad(MORE_TEXT if position else NOT_JSON)
        yield from array_items(reader) if opening == "[" else in_object(reader, position)


def _record(reader: JsonReader, position: int) -> Iterator[Item]:
    place = f"record {position + 1}"
    yield Item(reader.value(), reader.source.name, place, position, text=reader.parsed)


def _keyed(reader: JsonReader, _position: int, *, enveloped: bool = False) -> Iterator[Item]:
    for key in reader.members():
        if key != "records" if enveloped else key in ("schema_version", "metadata"):
            reader.value()
        elif reader.peek() == "[":
            yield from array_items(reader, (key,))
        else:
            yield Item(reader.value(), reader.source.name, f"record {key}", 0, key, reader.parsed)


def at(*paths: str, default: Any = ...) -> Any:
    """A model's field that is read from the first of these paths, such as `data.memory`."""
    choices = AliasChoices(*(AliasPath(*path.split(".")) for path in paths))
    return Field(default, validation_alias=choices)


def parse(model: type[Model], item: Item) -> Model:
    """The item as the model, or a raised `BadFile`. A null counts as a field left out."""
    with suppress(ValidationError):
        return model.model_validate(item.value)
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
    # pydantic names the branch of a union as if it were a field.
    steps = [step for step in fault["loc"] if step != "str" and "[" not in str(step)]
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return item.bad(cause, path.removeprefix("."))


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(child) for key, child in value.items() if child is not None}
    if isinstance(value, list):
        return [_without_nulls(child) for child in value]
    return value
