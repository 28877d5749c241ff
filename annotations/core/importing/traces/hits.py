"""Hits as systems and harnesses give them: a block of text for a prompt, or a ranking."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import count, pairwise
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from annotations.core.importing.files import Fields, storable
from annotations.core.importing.files.items import objects
from annotations.core.importing.traces.results.finding import Cell, Values, flatten, parsed
from annotations.core.importing.traces.results.names import last_key, plain
from annotations.core.trace import Hit

Dates = dict[str, Any]

MEM0 = "mem0"
ZEP = "Zep"
FACTS = "facts"
TAG = re.compile(r"<(/?)([A-Z][A-Z_]{2,30})>")
ENTRY_START = re.compile(r"^[ \t]*(?:[-–•] |(?=Name: ))", re.MULTILINE)
COMMENT = re.compile(r"^[ \t]*#.*\n?|(?<=\S)  # .*", re.MULTILINE)
_NOUN = r"(?i:memory|doc(?:ument)?|result|hit|passage|chunk|snippet|source|context|fact|item|note) "
NUMBER = re.compile(
    rf"[ \t]{{0,16}}(?P<opening>[*\[(]{{0,3}}(?P<label>{_NOUN}[#\[]?|#)?)(?P<n>\d{{1,3}})"
    r"(?P<style>(?(label)[].):*]{0,4}|[].)][:*]{0,3}))(?: +|$)"
)
"""Such as `1.`, `(1)`, `#1`, `**1.**`, `[Memory 1]` or `Document [1]:`."""
BULLET = re.compile(rf"[ \t]{{0,16}}[-–•*] +(?=\S)|{NUMBER.pattern}")
NUMBERED_SECTION = re.compile(r"^#{1,6} *[A-Za-z ]{1,30} #?\d{1,4}\b(?::|.*)", re.MULTILINE)
BRACKETED = re.compile(r"^\[\d{1,3}\] ", re.MULTILINE)
RULE = re.compile(r"(?<=\S)\n-{3,20}\n(?=\S)")
HEADING = re.compile(r"#.*|[^-–•* \t].*:\s*")
PREAMBLE = " represent relevant context"
SECTION_NAMES = {
    "fact": FACTS,
    "entit": "entities",
    "episode": "episodes",
    "observation": "observations",
}
OPEN_ENDS = ("", "present", "date unknown", "none")
MOMENT = r"(date unknown|None|[Pp]resent|\d{4}-\d\d-\d\d[\d :.TZ+-]{0,30}?)"
DATE_RANGE = re.compile(rf"\((?:Date range: )?{MOMENT} [-–] {MOMENT}\)$")

SPEAKER = re.compile(r"(speaker_\w)_(graph_)?memories")
_SCORE = re.compile(r"-?\d*\.?\d+(?:e-?\d+)?")
_MADE_AT = "occurred_at|created_at"
_PARTS = {
    "text": ("memory", "content", "fact", "text", "page_content", "document", "summary"),
    "timestamp": ("time_?stamp", "(event_|session_)?date(_?time)?", "(event_)?time", _MADE_AT),
    "score": ("score", "similarity", "relevance", r"\w+_score", "weight"),
    "valid_from": ("valid_at", "valid_from"),
    "valid_to": ("invalid_at", "valid_to"),
}

# Going down, so that a rounded value which several ranks share maps to the best of them.
BEST_RANK = {round(1 / rank, 2): rank for rank in range(100, 0, -1)}
HITS = TypeAdapter(tuple[Hit, ...], config=ConfigDict(defer_build=True))
"""Builds a record's hits in one call, which is a third faster than a call for each."""


def context_hits(context: str) -> tuple[Hit, ...]:
    """A hit for each entry, with its section as the store. Text with no entries is one hit."""
    if sections := list(_sections(context)):
        entries = [(store, *entry, True) for store, body in sections for entry in _entries(body)]
    else:
        entries = list(_untagged(context))
        if not any(ranked for *_, ranked in entries):
            return (Hit(text=context.strip()),) if context.strip() else ()
    ranks = defaultdict[str, Iterator[int]](lambda: count(1))
    return HITS.validate_python(
        {"text": text, "store": store, "rank": next(ranks[store]) if ranked else None, **dates}
        for store, text, dates, ranked in entries
    )


def _untagged(context: str) -> Iterator[tuple[str, str, Dates, bool]]:
    """Passages between rules, sections such as `## Memory 3`, or bullets. Prose has no rank."""
    ruled = len(passages := RULE.split(context)) > 2 and not BRACKETED.search(context)
    opening, *numbered = ["", *passages] if ruled else NUMBERED_SECTION.split(context)
    if numbered and not BRACKETED.search(opening):
        yield from _untagged(opening)
        yield from (("", text, {}, True) for text in map(str.strip, numbered) if text)
        return
    store, continues, after_gap = "", False, True
    entries: list[tuple[str, list[str], bool]] = []
    lines = context.splitlines()
    for line, within_a_hit in zip(lines, _within_numbered_hits(lines), strict=True):
        words = line.partition("  # ")[0].strip()
        if within_a_hit and entries:
            entries[-1][1].append(line.rstrip())
        elif bullet := BULLET.match(words):
            entries.append((store, [words[bullet.end() :]], True))
            continues = not DATE_RANGE.search(words, max(len(words) - 120, 0))
        elif words.startswith("#") or (after_gap and words.endswith(":")) or PREAMBLE in words:
            named = [name for word, name in SECTION_NAMES.items() if word in words.casefold()]
            store, continues = named[0] if len(named) == 1 else store, False
        elif words and continues:
            entries[-1][1].append(words)
        elif words:
            entries.append((store, [words], False))
            continues = True
        after_gap = not words or not continues
    for store, lines, ranked in entries:
        yield store, *_dated("\n".join(lines).strip()), ranked


def _within_numbered_hits(lines: list[str]) -> list[bool]:
    """Whether each line belongs to a numbered hit above it, whose own lists are no hits."""
    within = [False] * len(lines)
    marks = [(at, mark) for at, line in enumerate(lines) if (mark := NUMBER.match(line))]
    style = marks[0][1].group("opening", "style") if marks else ()
    marks = [(at, mark) for at, mark in marks if mark.group("opening", "style") == style]
    marks = [(at, mark) for at, mark in marks if mark.start("n") <= marks[0][1].start("n")]
    ends = [*marks[1:], (len(lines), None)]
    for (start, mark), (end, following) in zip(marks, ends, strict=False):
        counts_on = int(following["n"]) > int(mark["n"]) if following else mark["style"] == "]"
        if not counts_on:
            # A heading then opens the next list.
            headings = (at for at in range(start + 1, end) if HEADING.fullmatch(lines[at]))
            end = next(headings, end)
        within[start + 1 : end] = [True] * (end - start - 1)
    return within


def _dated(text: str) -> tuple[str, Dates]:
    if text.endswith(")") and (dates := DATE_RANGE.search(text, max(len(text) - 120, 0))):
        return text[: dates.start()].rstrip(), _dates(dates[1], dates[2])
    return text, {}


def _sections(context: str) -> Iterator[tuple[str, str]]:
    starts: dict[str, int] = {}
    for tag in TAG.finditer(context):
        closing, name = tag.groups()
        if not closing:
            starts[name] = tag.end()
        elif name in starts:
            yield name.lower().replace("_", " "), context[starts[name] : tag.start()]
            starts.clear()


def _entries(body: str) -> list[tuple[str, Dates]]:
    with suppress(RecursionError, ValueError):
        if (listed := json.loads(body)) == objects(listed):
            return list(map(_json_entry, listed))
    body = COMMENT.sub("", body)
    parts = ENTRY_START.split(body) if ENTRY_START.search(body) else body.splitlines()
    return list(map(_dated, filter(None, map(str.strip, parts))))


def _json_entry(entry: Fields) -> tuple[str, Dates]:
    words = filter(None, map(entry.get, ("entity_name", "fact", "summary", "content")))
    text = storable(": ".join(map(str, words)))
    return text, _dates(entry.get("valid_at"), entry.get("invalid_at"))


def _dates(start: object, end: object) -> Dates:
    ends = {"valid_from": str(start), "valid_to": str(end)}
    return {name: storable(end) for name, end in ends.items() if end.lower() not in OPEN_ENDS}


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
            worded = isinstance(value, str) and (part != "score" or _SCORE.fullmatch(value))
            if worded or (part != "text" and type(value) in (int, float)):
                yield part, value
                break


@lru_cache(maxsize=256)
def _keys_by_part(keys: tuple[Any, ...]) -> dict[str, list[Any]]:
    return {
        part: [key for name in names for key in keys if re.fullmatch(name, plain(str(key)))]
        for part, names in _PARTS.items()
    }


def relation_text(relation: Fields) -> str:
    parts = map(relation.get, ("source", "relationship", "destination", "target"))
    return " ".join(map(str, filter(None, parts))).replace("_", " ")


def unscored(hits: Sequence[Hit]) -> tuple[Hit, ...]:
    return tuple(hit.model_copy(update={"score": None}) for hit in hits)


def similarities_only(ranking: Sequence[Hit]) -> tuple[Hit, ...]:
    """One ranking, less its scores if they are all zero, are 1/rank, or grow down the list."""
    scores = [hit.score for hit in ranking if hit.score is not None]
    distances = len(set(scores)) > 1 and all(a <= b for a, b in pairwise(scores))
    if distances or not any(scores) or looks_like_a_mem(ranking):
        return unscored(ranking)
    return tuple(ranking)


def looks_like_a_mem(hits: Sequence[Hit]) -> bool:
    """Whether the scores are 1/rank to two decimals, as in A-mem's classic files."""
    return sorted(map(_best_rank, hits))[:3] == [1, 2, 3]


def in_overall_order(hits: Sequence[Hit]) -> tuple[Hit, ...]:
    """A-mem's hits in the one ranking that their scores stand for. Ties keep the file's order."""
    if not all(map(_best_rank, hits)):
        return unscored(hits)
    ranked = []
    rank = 0
    for hit in sorted(hits, key=lambda hit: -(hit.score or 0)):
        rank = max(rank + 1, _best_rank(hit))
        ranked.append(Hit(text=hit.text, store=hit.store, rank=rank, timestamp=hit.timestamp))
    return tuple(ranked)


def _best_rank(hit: Hit) -> int:
    return BEST_RANK.get(round(hit.score or 0, 2), 0)
