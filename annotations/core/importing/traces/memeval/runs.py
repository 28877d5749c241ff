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


class RunFolder:
    def __init__(self, folder: UserFile) -> None:
        self.traces = next(filter(None, (_file(folder, name) for name in TRACE_FILES)), None)
        self.errors = _file(folder.quietly(), "errors.jsonl")
        if not (self.traces or self.errors):
            raise folder.bad(
                f"this folder has no {TRACE_FILES[0]}, so it is not a MemEval run; name the files "
                "in it"
            )
        self.manifest = Manifest()
        if described := _file(folder, "manifest.json"):
            self.manifest = parse(
                Manifest, Item(first_fields(described), described.name, "record 1")
            )

    def failures(self) -> Iterator[Result]:
        """The questions that failed, except those that a resumed run went on to answer."""
        if not self.errors:
            return
        traces = json_items(self.traces.quietly()) if self.traces else ()
        answered = {_record_id(item) or _record_id(item, "trace_id") for item in traces}
        for item in log_items(self.errors):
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
    for candidate in (name, f"{name}.gz"):
        source = UserFile(folder.path / candidate, f"{folder.name}/{candidate}", folder.progress)
        if source.exists() and JsonReader(source.quietly()).peek():
            return source
    return None
