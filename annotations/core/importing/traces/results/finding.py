"""Finding the records in a file of unknown layout, and which of its lists of records to take."""

import ast
import json
import pickle
import re
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

from annotations.core.errors import BadFile
from annotations.core.importing.files import Item, UserFile, limits, sheets
from annotations.core.importing.files.items import Keys, array_items, walk
from annotations.core.importing.files.json_reader import JsonReader
from annotations.core.importing.traces.results.lists import SIDE, with_lists_opened
from annotations.core.importing.traces.results.names import (
    ANSWER,
    ERRORS,
    PREFERRED,
    asks,
    field_of,
    may_be_mapped,
    plain,
)

Values = dict[str, Any]
"""A record's values by path, such as `evaluation.is_correct`."""

_SPACE_BETWEEN_VALUES = re.compile(r"""(?<=['"\d\]}][,:])\xa0""")
_BETWEEN_STRINGS = re.compile(r"""(?<=['"])\s+(?=['"])""")
DEEPEST_FIELD = 4
DEEPEST_RECORDS = 6
MOST_MEMBERS = 2000
"""An object with more is no record, so the rest of it need not be kept."""

SAMPLED = 200
MOST_SHAPES = 200
MOST_LISTS = 500
LONGEST_NOTED = 40
_FAILURES = re.compile(r"(?:fail|error|timed?_?out|unanswered)[a-z]*(?:_(?:qu|case|item)\w+)?")
_DIGITS = re.compile(r"\d+")


class Found(NamedTuple):
    keys: Keys
    """Those that lead to its array, or to the object of which it is a member."""
    item: Item
    values: Values


def flatten(record: dict[str, Any], prefix: str = "", depth: int = 1) -> Values:
    values = {}
    for key, value in record.items():
        if value is not None:
            values[prefix + key] = value
            if type(value) is dict and depth < DEEPEST_FIELD:
                values |= flatten(value, f"{prefix}{key}.", depth + 1)
    return values


def value_at(value: Any, path: str) -> Any:
    for key in re.split(r"\]?[.[]", path.removesuffix("]")):
        value = parsed(value)
        try:
            value = value[int(key)] if isinstance(value, list) else value[key]
        except (LookupError, TypeError, ValueError):
            return None
    return value


class Finder:
    """Yields every object that has a question, and those in arrays that could be records."""

    def __init__(self, source: UserFile, given: Mapping[str, str]) -> None:
        self.source = source
        self.given = given
        """The paths that the person has named."""
        self.question = given.get("question")

    def __iter__(self) -> Iterator[Found | BadFile]:
        if not sheets.is_json(self.source):
            yield from self._rows()
            return
        for each in walk(self.source, self._search):
            yield from self._within((), each) if isinstance(each, Item) else [each]

    def asks(self, paths: Iterable[str]) -> bool:
        return self.question in paths if self.question else asks(set(paths))

    def _search(self, reader: JsonReader, position: int) -> Iterator[Found]:
        """An object at the top of the file may be a record, and may hold some."""
        rest = yield from self._walk(reader, ())
        item = Item(rest, self.source.name, f"record {position + 1}", position)
        if values := self._as_record(rest):
            yield Found((), item, values)
        elif not any(type(each) is list for each in rest.values()):
            # What is left lets a refusal list the file's paths.
            alike = {tuple(each) if isinstance(each, dict) else None for each in rest.values()}
            keyed = len(rest) > 1 and len(alike) == 1 and None not in alike
            for record in rest.values() if keyed else [rest]:
                yield Found((), item._replace(value=record), flatten(record))

    def _walk(self, reader: JsonReader, keys: Keys) -> Generator[Found, None, Any]:
        """Returns the value, less any records in it."""
        opening = reader.peek()
        if opening not in ("[", "{") or len(keys) > DEEPEST_RECORDS:
            return reader.value()
        if opening == "{":
            return (yield from self._walk_object(reader, keys))
        start, kept = reader.offset, []
        for item in array_items(reader, keys):
            yield from self._within(keys, item)
            if reader.offset - start < limits.RECORD_CHARACTERS // 8:
                kept.append(item.value)
        return kept

    def _walk_object(self, reader: JsonReader, keys: Keys) -> Generator[Found, None, Any]:
        start = reader.offset
        members: dict[str, Any] = {}
        held: list[Found] = []
        several = False
        for number, key in enumerate(reader.members()):
            value = yield from self._walk(reader, (*keys, key))
            # After some records, one that failed may have lost its question or its response.
            cut_short = several and isinstance(value, dict) and self._is_cut_short(value)
            if values := flatten(value) if cut_short else self._as_record(value):
                item = Item(value, self.source.name, f"record {key}", number, key)
                held.append(Found((*keys, "*"), item, values))
                if several := several or len(held) > 1:
                    yield from held
                    held.clear()
            elif len(members) < MOST_MEMBERS and reader.offset - start < limits.RECORD_CHARACTERS:
                members[key] = value
        if held and any(field_of(path) for path in flatten(members)):
            # Beside other fields of a record, a lone object with a question is a part of it.
            return members | {str(held[0].item.key): held[0].item.value}
        yield from held
        return members

    def _as_record(self, value: Any) -> Values | None:
        values = self._with_given(flatten(value)) if isinstance(value, dict) else {}
        named = set(map(field_of, values))
        responds = "response" in named or {ANSWER, "reference_answer"} <= named
        ended = responds or any(map(values.get, ERRORS))
        return values if self.asks(values) and (ended or self.question) else None

    def _with_given(self, values: Values) -> Values:
        """A named path may lead into a list, as `choices.0.text` does."""
        for path in self.given.values():
            if path not in values and (value := value_at(values, path)) is not None:
                values[path] = value
        return with_lists_opened(values)

    def _within(self, keys: Keys, item: Item, inherited: Values | None = None) -> Iterator[Found]:
        """An array's element is a record, or holds some, as a conversation holds its questions."""
        if not isinstance(item.value, dict):
            return
        values = self._with_given(flatten(item.value))
        lists = {} if self._is_like_a_record(values) else values
        inner = {path: value for path, value in lists.items() if self._lists_records(value)}
        if not inner:
            side = [values[SIDE]] if SIDE in values else []
            yield Found((*keys, *side), item, (inherited or {}) | values)
        shared = {path: value for path, value in values.items() if path.endswith("_id")}
        for path, records in inner.items():
            own = (*keys, str(item.position), *path.split("."))
            for number, record in enumerate(records):
                place = f"{item.place}, {path} {number + 1}"
                child = Item(record, item.file, place, number, str(item.position))
                yield from self._within(own, child, shared)

    def _is_cut_short(self, value: dict[str, Any]) -> bool:
        return not self._as_record(value) and (self.asks(value) or any(map(value.get, ERRORS)))

    def _is_like_a_record(self, values: Values) -> bool:
        answers = {"response", "reference_answer", ANSWER}
        return self.asks(values) or not answers.isdisjoint(map(field_of, values))

    def _lists_records(self, value: Any) -> bool:
        first = value[0] if type(value) is list and value else None
        return type(first) is dict and self._is_like_a_record(flatten(first))

    def _rows(self) -> Iterator[Found | BadFile]:
        if not (yield from self._rows_under(lambda names: len(names) > 1 and self.asks(names))):
            yield from self._rows_under(lambda names: len(names) > 2)

    def _rows_under(self, is_header: sheets.IsHeader) -> Generator[Found | BadFile, None, bool]:
        """Returns whether any row is a header."""
        header: dict[int, str] = {}
        sheet = position = 0
        for row in sheets.table_rows(self.source, is_header):
            cells = {n: cell for n, cell in row.cells.items() if cell.strip()}
            if row.is_header or {n: cell.strip() for n, cell in cells.items()} == header:
                header = {n: cell.strip() for n, cell in cells.items()}
                sheet += row.is_header
                if len(set(header.values())) < len(header):
                    raise self.source.bad("two columns have the same name", row.place)
            elif row.overflows(max(header)):
                yield self.source.bad(sheets.TOO_MANY_CELLS, row.place)
            elif len(cells) > 1:
                record = {name: Cell(cells.get(n, "")) for n, name in header.items()}
                keys = (f"sheet {sheet}",) if sheet > 1 else ()
                item = Item(record, self.source.name, row.place, position)
                yield Found(keys, item, self._with_given(_nested(record)))
                position += 1
        return bool(header)


class Cell(str):
    """A table's cell. It may spell out a list or an object, as JSON or as Python prints it."""

    __slots__ = ()

    def parsed(self) -> Any:
        if self.lstrip()[:1] in ("[", "{"):
            for parse in (json.loads, _printed):
                with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                    return parse(_SPACE_BETWEEN_VALUES.sub(" ", self.strip()))
        return self


def _printed(text: str) -> Any:
    """NumPy prints a list without commas, and Python would read its strings as one."""
    value = ast.literal_eval(text)
    if isinstance(value, list) and len(value) == 1:
        parted = ast.literal_eval(_BETWEEN_STRINGS.sub(",", text))
        return parted if len(parted) > 1 else value
    return value


def parsed(value: Any) -> Any:
    return value.parsed() if type(value) is Cell else value


def _nested(row: dict[str, Any]) -> Values:
    """Columns such as `votes.first` and `votes.second` are also one object, `votes`."""
    values = dict(row)
    for name, cell in row.items():
        outer, _, inner = name.rpartition(".")
        if outer and type(values.setdefault(outer, {})) is dict:
            values[outer][inner] = cell
    return values


def family_of(keys: Keys) -> Keys:
    """Lists under `user_0` and `user_1` are one collection, split by conversation."""
    return tuple(_DIGITS.sub("*", key) for key in keys)


def is_under(keys: Keys, records: str) -> bool:
    wanted = records.split(".") if records else []
    path, family = ".".join(keys).split("."), ".".join(family_of(keys)).split(".")
    steps = zip(wanted, path, family, strict=False)
    return len(wanted) <= len(path) and all(part in ("*", key, like) for part, key, like in steps)


@dataclass
class Collection:
    count: int = 0
    sample: list[Values] = field(default_factory=list)
    """The first records, and the first with each other set of paths."""
    shapes: set[tuple[str, ...]] = field(default_factory=set)

    def add(self, found: Found) -> None:
        self.count += 1
        shape = tuple(found.values)
        new = shape not in self.shapes and len(self.shapes) < MOST_SHAPES
        if new:
            self.shapes.add(shape)
        if new or self.count <= SAMPLED:
            self.sample.append(found.values)

    @property
    def paths(self) -> set[str]:
        return {path for shape in self.shapes for path in shape}

    def responds(self, named: str | None) -> bool:
        return named in self.paths or not {"response", ANSWER}.isdisjoint(map(field_of, self.paths))

    def holds_failures(self, finder: Finder, name: str) -> bool:
        """A bare `id` may be a session's or a call's, unless the list's name says otherwise."""
        called_so = _FAILURES.fullmatch(plain(name))
        ids = PREFERRED["id"] if called_so else PREFERRED["id"][:-1]
        named = finder.asks(self.paths) or not self.paths.isdisjoint(ids)
        return named and all(called_so or any(map(each.get, ERRORS)) for each in self.sample)


def survey(finder: Finder, records: str, notes: IO[bytes]) -> dict[Keys, Collection]:
    """The collections that have questions and answers, the fullest first. Or else the largest.

    Which field is which is known only afterwards. So that the file need not be read again to
    check them, those that could matter go into `notes`.
    """
    found: dict[Keys, Collection] = {}
    fault, response = None, finder.given.get("response")
    for number, each in enumerate(finder):
        if isinstance(each, BadFile):
            fault = fault or each
        elif is_under(each.keys, records) and (len(found) < MOST_LISTS or finder.asks(each.values)):
            found.setdefault(family_of(each.keys), Collection()).add(each)
            pickle.dump((number, each.keys, _worth_noting(each.values, finder)), notes)
    if not found:
        if not (fault or records or sheets.is_json(finder.source)):
            sheets.refuse_text_above_json(finder.source)
            raise finder.source.bad(
                "no row is a header with rows under it; results need columns for the question, the "
                "reference answer and the response"
            )
        where = f" under {records!r}" if records else ""
        raise fault or finder.source.bad(f"the file holds no records{where}")
    ranked = sorted(found.items(), key=lambda each: (-len(each[1].paths), -each[1].count))
    # promptfoo repeats its questions among its settings.
    asking = {k: each for k, each in ranked if finder.asks(each.paths) and k[:1] != ("config",)}
    if answered := {keys: each for keys, each in asking.items() if each.responds(response)}:
        # Some harnesses list the questions that failed apart from the others.
        answered |= {k: each for k, each in ranked if each.holds_failures(finder, "".join(k[-1:]))}
    return answered or asking or dict([max(ranked, key=lambda each: each[1].count)])


def noted(notes: IO[bytes]) -> Iterator[tuple[int, Keys, Values]]:
    """The records of a survey, each with its number among all that the finder yields."""
    notes.seek(0)
    with suppress(EOFError):
        while True:
            yield pickle.load(notes)


def _worth_noting(values: Values, finder: Finder) -> Values:
    """A short value can be a response, a verdict or a persona under any name."""
    return {
        path: value
        for path, value in values.items()
        if may_be_mapped(path)
        or path in finder.given.values()
        or (not isinstance(value, list | dict) and len(str(value)) <= LONGEST_NOTED)
    }
