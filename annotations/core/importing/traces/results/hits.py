"""What a harness recorded of retrieval, in whichever shape."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from annotations.core.importing.traces.hits import (
    HITS,
    ZEP,
    context_hits,
    relation_text,
    similarities_only,
)
from annotations.core.importing.traces.memeval.shapes import MEM0
from annotations.core.importing.traces.results.finding import Cell, Values, flatten, parsed
from annotations.core.importing.traces.results.names import last_key, plain
from annotations.core.trace import Hit

SPEAKER = re.compile(r"(speaker_\w)_(graph_)?memories")
_NUMBER = re.compile(r"-?\d*\.?\d+(?:e-?\d+)?")
_MADE_AT = "occurred_at|created_at"
_PARTS = {
    "text": ("memory", "content", "fact", "text", "page_content", "document", "summary"),
    "timestamp": ("time_?stamp", "(event_|session_)?date(_?time)?", "(event_)?time", _MADE_AT),
    "score": ("score", "similarity", "relevance", r"\w+_score", "weight"),
    "valid_from": ("valid_at", "valid_from"),
    "valid_to": ("invalid_at", "valid_to"),
}


def can_be_hits(value: Any) -> bool:
    value = parsed(value)
    if isinstance(value, dict):
        return any(isinstance(each, list) and can_be_hits(each) for each in value.values())
    if isinstance(value, list):
        return all(isinstance(_unpaired(each), str | dict) for each in value)
    return isinstance(value, str) and not value.replace(".", "").isdecimal()


def read_hits(values: Values, paths: Sequence[str]) -> tuple[str, tuple[Hit, ...] | None]:
    """The memory system where the shape gives it away, and the hits. Several lists are stores."""
    system, hits = "", None
    for path in paths:
        if (value := values.get(path)) is None:
            continue
        if isinstance(value, str) and can_be_hits(spelled := Cell(value).parsed()):
            value = spelled
        name = last_key(path)
        if speaker := SPEAKER.fullmatch(name):
            system, store = MEM0, f"{speaker[1]}_{speaker[2] or ''}".replace("_", " ").strip()
            found = _listed(value, store, ranked=not speaker[2])
        elif isinstance(value, str):
            system, found = ZEP if "</FACTS>" in value else system, context_hits(value)
        else:
            store = name.removeprefix("retrieved_").replace("_", " ") if len(paths) > 1 else ""
            lists = value.items() if isinstance(value, dict) else [(store, value)]
            rankings = (_listed(each, store) for store, each in lists if isinstance(each, list))
            found = tuple(hit for ranking in rankings for hit in similarities_only(ranking))
        hits = (hits or ()) + found
    return system, hits


def _listed(given: Any, store: str, *, ranked: bool = True) -> tuple[Hit, ...]:
    entries = [_unpaired(each) for each in (given if isinstance(given, list) else [given])]
    if all(isinstance(each, dict) and type(each.get("rank")) is int for each in entries):
        entries.sort(key=lambda each: each["rank"])
    return HITS.validate_python(
        {**dict(_parts(entry)), "store": store, "rank": rank if ranked else None}
        for rank, entry in enumerate(entries, 1)
    )


def _unpaired(entry: Any) -> Any:
    match entry:
        case [str(text), float(score) | int(score)]:
            return {"text": text, "score": score}
    return entry


def _parts(entry: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(entry, dict):
        yield "text", entry
        return
    if {"source", "relationship"} < entry.keys() and entry.keys() & {"target", "destination"}:
        yield "text", relation_text(entry)
    elif not any(isinstance(entry.get(name), str) for name in _PARTS["text"]):
        texts = {path: text for path, text in flatten(entry).items() if isinstance(text, str)}
        nested = (text for path, text in texts.items() if last_key(path) in _PARTS["text"])
        yield "text", next(nested, "\n".join(f"{path}: {text}" for path, text in texts.items()))
    metadata = entry["metadata"] if isinstance(entry.get("metadata"), dict) else {}
    for part, names in _keys_by_part(tuple(entry | metadata)).items():
        for value in map((entry if part == "text" else metadata | entry).get, names):
            worded = isinstance(value, str) and (part != "score" or _NUMBER.fullmatch(value))
            if worded or (part != "text" and type(value) in (int, float)):
                yield part, value
                break


@lru_cache(maxsize=256)
def _keys_by_part(keys: tuple[Any, ...]) -> dict[str, list[Any]]:
    return {
        part: [key for name in names for key in keys if re.fullmatch(name, plain(str(key)))]
        for part, names in _PARTS.items()
    }
