"""The JSON Lines files that MemEval's 2.0 runner appends to, a line for each question."""

from collections import Counter
from collections.abc import Iterator

from annotations.core.errors import BadFile
from annotations.core.importing.files import Item, UserFile, json_items
from annotations.core.importing.inputs import Notice


def record_id(item: Item | BadFile, field: str = "record_id") -> str | None:
    if isinstance(item, Item) and isinstance(item.value, dict) and field in item.value:
        return str(item.value[field])
    return None


def unwrapped(item: Item, position: int = 0) -> list[Item]:
    """The records in a line of `legacy_traces.jsonl`, keyed as `legacy_trace.json` keys them."""
    records = item.value.get("records") if record_id(item) else None
    if not isinstance(records, list):
        return [item]
    key = str(item.value.get("conversation_id", ""))
    return [
        Item(record, item.file, item.place, n, key) for n, record in enumerate(records, position)
    ]


def log_items(source: UserFile) -> Iterator[Item | BadFile | Notice]:
    """Each question's last record: a rerun repeats ids, and rewrites the manifest to match."""
    left = Counter(map(record_id, json_items(source.quietly())))
    positions: Counter[str] = Counter()
    for item in json_items(source):
        name = record_id(item)
        left[name] -= 1
        if isinstance(item, BadFile) or name is None:
            yield item
        elif left[name] > 0:
            yield Notice.about(item, f"{name} was run again later; only its last record is read")
        else:
            conversation = str(item.value.get("conversation_id"))
            records = unwrapped(item, positions[conversation])
            positions[conversation] += len(records)
            yield from records
