"""What a harness recorded of retrieval, in whichever shape."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from annotations.core.importing.traces.context_blocks import ZEP, context_hits, is_context_block
from annotations.core.importing.traces.memeval import HITS, MEM0
from annotations.core.importing.traces.results.finding import Values, parsed
from annotations.core.importing.traces.results.names import plain
from annotations.core.importing.traces.scores import similarities_only
from annotations.core.trace import Hit

SPEAKER = re.compile(r"(speaker_\w)_(graph_)?memories")
_PARTS = {
    "text": ("memory", "content", "fact", "text", "page_content", "summary"),
    "timestamp": ("timestamp", "time_stamp", "date"),
    "score": ("score", "similarity"),
    "valid_from": ("valid_at", "valid_from"),
    "valid_to": ("invalid_at", "valid_to"),
}


def can_be_hits(value: Any) -> bool:
    value = parsed(value)
    if isinstance(value, dict):
        return any(isinstance(each, list) and can_be_hits(each) for each in value.values())
    if isinstance(value, list):
        return all(isinstance(each, str | dict) for each in value)
    return isinstance(value, str) and not value.replace(".", "").isdecimal()


def read_hits(values: Values, paths: Sequence[str]) -> tuple[str, tuple[Hit, ...] | None]:
    """The memory system where the shape gives it away, and the hits. Several lists are stores."""
    system, hits = "", None
    for path in paths:
        if (value := parsed(values.get(path))) is None:
            continue
        name = plain(path.rpartition(".")[2])
        if speaker := SPEAKER.fullmatch(name):
            system, store = MEM0, f"{speaker[1]}_{speaker[2] or ''}".replace("_", " ").strip()
            found = _listed(value, store, ranked=not speaker[2])
        elif isinstance(value, str):
            system, found = ZEP if is_context_block(value) else system, context_hits(value)
        else:
            store = name.removeprefix("retrieved_").replace("_", " ") if len(paths) > 1 else ""
            lists = value.items() if isinstance(value, dict) else [(store, value)]
            found = tuple(
                hit
                for store, each in lists
                if isinstance(each, list)
                for hit in similarities_only(_listed(each, store))
            )
        hits = (hits or ()) + found
    return system, hits


def _listed(entries: Any, store: str, *, ranked: bool = True) -> tuple[Hit, ...]:
    return HITS.validate_python(
        [
            {**dict(_parts(entry)), "store": store, "rank": rank if ranked else None}
            for rank, entry in enumerate(entries if isinstance(entries, list) else [entries], 1)
        ]
    )


def _parts(entry: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(entry, dict):
        yield "text", entry
        return
    if {"source", "relationship", "target"} <= entry.keys():
        yield "text", "{source} {relationship} {target}".format_map(entry).replace("_", " ")
    elif not any(isinstance(entry.get(name), str) for name in _PARTS["text"]):
        worded = (f"{name}: {text}" for name, text in entry.items() if isinstance(text, str))
        yield "text", "\n".join(worded)
    for part, names in _PARTS.items():
        for name in names:
            value = entry.get(name)
            if isinstance(value, str) or (part != "text" and type(value) in (int, float)):
                yield part, value
                break
