"""The folder that MemEval's 2.0 runner writes, and the JSON Lines files that it appends to."""

from collections import Counter
from collections.abc import Iterator

from annotations.core.errors import BadFile
from annotations.core.importing.files import Item, UserFile, json_items, parse
from annotations.core.importing.files.items import first_fields
from annotations.core.importing.files.json_reader import JsonReader
from annotations.core.importing.inputs import Notice, Result
from annotations.core.importing.traces.failures import failed_run
from annotations.core.importing.traces.memeval.events import Manifest

TRACE_FILES = ("traces.jsonl", "legacy_traces.jsonl", "legacy_trace.json")
"""The same cases three times over, the fullest first."""
ERRORS = "errors.jsonl"


def traces_in(folder: UserFile) -> UserFile | None:
    return next(filter(None, (_file(folder, name) for name in TRACE_FILES)), None)


def is_run(source: UserFile) -> bool:
    files = source.files() if source.is_folder() else ()
    return any(each.path.name.removesuffix(".gz") in (*TRACE_FILES, ERRORS) for each in files)


def manifest_of(folder: UserFile) -> Manifest:
    file = _file(folder, "manifest.json")
    return parse(Manifest, Item(first_fields(file), file.name, "record 1")) if file else Manifest()


def failures_in(folder: UserFile) -> Iterator[Result]:
    """The questions that failed, except those that a resumed run went on to answer."""
    if errors := _file(folder.quietly(), ERRORS):
        traces = json_items(file) if (file := traces_in(folder.quietly())) else ()
        answered = {_record_id(item) or _record_id(item, "trace_id") for item in traces}
        for item in log_items(errors):
            if isinstance(item, BadFile):
                yield item
            elif isinstance(item, Item) and (name := _record_id(item)) and name not in answered:
                yield failed_run(name, item.fields.get("error"))


def log_items(source: UserFile) -> Iterator[Item | BadFile | Notice]:
    """Each question's last record: a rerun repeats ids, and rewrites the manifest to match."""
    left: Counter[str | None] = Counter()
    positions: Counter[str] = Counter()
    for item in json_items(source):
        if isinstance(item, BadFile) or (name := _record_id(item)) is None:
            yield item
            continue
        left = left or Counter(map(_record_id, json_items(source.quietly())))
        left[name] -= 1
        records = item.fields.get("records")
        if left[name] > 0:
            yield Notice.about(item, f"{name} was run again later; only its last record is read")
        elif isinstance(records, list):
            # Those of `legacy_traces.jsonl` get the keys that they have in `legacy_trace.json`.
            key = str(item.fields.get("conversation_id", ""))
            for position, record in enumerate(records, positions[key]):
                yield Item(record, item.file, item.place, position, key)
            positions[key] += len(records)
        else:
            yield item


def _record_id(item: Item | BadFile, field: str = "record_id") -> str | None:
    return str(item.fields[field]) if isinstance(item, Item) and field in item.fields else None


def _file(folder: UserFile, name: str) -> UserFile | None:
    named = (each for each in folder.files() if each.path.name.removesuffix(".gz") == name)
    return next((each for each in named if JsonReader(each.quietly()).peek()), None)
