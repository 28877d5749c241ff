"""Finding the records in a file of unknown layout, and the values in each by their paths."""

import ast
import json
import re
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from annotations.core.errors import BadFile
from annotations.core.importing.files import Item, UserFile, limits, sheets
from annotations.core.importing.files.items import Keys, array_items, objects, walk
from annotations.core.importing.files.json_reader import JsonReader
from annotations.core.importing.traces.results import names
from annotations.core.importing.traces.results.names import ANSWER, CHECKED, ERRORS, field_of, plain

Values = dict[str, Any]
"""A record's values by path, such as `evaluation.is_correct`."""

_SPACE_BETWEEN_VALUES = re.compile(r"""(?<=['"\d\]}][,:])\xa0""")
_BETWEEN_STRINGS = re.compile(r"""(?<=['"])\s+(?=['"])""")
DEEPEST_FIELD = 4
DEEPEST_RECORDS = 6
MOST_MEMBERS = 2000
"""An object with more is no record, so the rest of it need not be kept."""
SIDE = "provider and prompt"
_DIGITS = re.compile(r"\d+")
_GIVES_THE_ANSWER = re.compile(r"equals|i?contains(_any|_all)?|starts_with|similar|factuality")
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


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

    def __init__(self, source: UserFile, given: Mapping[str, str], records: str) -> None:
        """The person has named the `given` paths, and the keys that lead to the `records`."""
        self.source, self.given, self.records = source, given, records
        self.question = given.get("question")

    def __iter__(self) -> Iterator[Found | BadFile]:
        is_json = sheets.is_json(self.source)
        for entry in walk(self.source, self._search) if is_json else self._rows():
            for each in self._within((), entry) if isinstance(entry, Item) else [entry]:
                if isinstance(each, BadFile) or _is_under(each.keys, self.records):
                    yield each

    def asks(self, paths: Iterable[str]) -> bool:
        return self.question in paths if self.question else names.asks(set(paths))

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
        return _with_lists_opened(values)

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
        if not (yield from self._rows_under(lambda cells: len(cells) > 1 and self.asks(cells))):
            yield from self._rows_under(lambda cells: len(cells) > 2)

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


def _is_under(keys: Keys, records: str) -> bool:
    wanted = records.split(".") if records else []
    path, family = ".".join(keys).split("."), ".".join(family_of(keys)).split(".")
    steps = zip(wanted, path, family, strict=False)
    return len(wanted) <= len(path) and all(part in ("*", key, like) for part, key, like in steps)


def _with_lists_opened(values: Values) -> Values:
    """What general evaluation tools keep in lists, as paths that the usual names find."""
    for path in ("input", "user_input"):
        if messages := objects(values.get(path)):
            asked = [m for m in messages if m.get("role", m.get("type")) in ("user", "human")]
            values[path] = _words(asked[-1]) if asked else ""
    if choices := objects(values.get("output.choices")):
        values.setdefault("output.completion", _words(choices[0].get("message")))
    if "error.message" in values:
        values["error"] = values["error.message"]
    if "actualOutput" in values or "metricsData" in values:
        # deepeval's `context` is what should have been retrieved.
        values.pop("context", None)
        values.setdefault("id", values.get("order", values.get("name", "")))
        metrics = objects(values.get("metricsData", [values | {"name": "correctness"}]))
        values |= _checked(metrics)
    if "testCase" in values:
        values |= _asserted(values)
    return values


def _words(message: Any) -> str:
    """Its content may be a list of parts, of which reasoning and images have no `text`."""
    content = message.get("content") if isinstance(message, dict) else None
    parts = (str(part["text"]) for part in objects(content) if "text" in part)
    return content if isinstance(content, str) else "\n".join(parts)


def _checked(checks: list[Values]) -> Values:
    """A response is right if it passed every check of correctness. The others have no say."""
    own = [check for check in checks if names.is_correctness(str(check.get("name")))]
    passed = [None if check.get("error") else check.get("success") for check in own]
    correct = False if False in passed else "" if None in passed or not own else True
    return {CHECKED: correct, "checks.reason": " ".join(str(c.get("reason") or "") for c in own)}


def _asserted(values: Values) -> Values:
    """promptfoo's assertions give both the reference answer and the verdict."""
    asserts = objects(values.get("testCase.assert"))
    own = [each for each in asserts if names.is_correctness(_name(each))]
    overall = values.get("success") or (False if own == asserts else None)
    checks = [
        each | {"name": _name(each.get("assertion")), "success": each.get("pass")}
        for each in objects(values.get("gradingResult.componentResults"))
    ]
    found = _checked(checks or [{"name": _name(each), "success": overall} for each in own])
    if {"reference_answer", ANSWER}.isdisjoint(map(field_of, values)):
        stated = [each for each in own if _GIVES_THE_ANSWER.fullmatch(plain(str(each.get("type"))))]
        found["assert.expected"] = ", ".join(_value(each, values) for each in stated)
        found["assert.rubric"] = [
            f"{e.get('type')}: {_value(e, values)}" for e in own if not stated
        ]
    if provider := values.get("provider.label") or values.get("provider.id"):
        found[SIDE] = f"{provider}, prompt {values.get('promptIdx', 0)}"
    return found


def _name(assertion: Any) -> str:
    return "".join(f"{e.get('type')} {e.get('metric', '')}" for e in objects([assertion]))


def _value(assertion: Values, values: Values) -> str:
    value = assertion.get("value", [])
    joint = " or " if str(assertion.get("type")).endswith("-any") else ", "
    text = joint.join(map(str, value)) if isinstance(value, list) else str(value)
    return _VARIABLE.sub(lambda found: str(values.get(f"vars.{found[1]}", found[0])), text)
