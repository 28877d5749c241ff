"""The block of text that Zep and Graphiti assemble for a prompt."""

import json
import re
from collections.abc import Iterator
from typing import Any

from annotations.core.importing.files import storable
from annotations.core.trace import Hit

ZEP = "Zep"
FACTS = "facts"
TAG = re.compile(r"<(/?)([A-Z][A-Z_]{2,30})>")
ENTRY_START = re.compile(r"^[ \t]*(?:[-–•] |(?=Name: ))", re.MULTILINE)
COMMENT = re.compile(r"^[ \t]*#.*\n?", re.MULTILINE)
OPEN_ENDS = ("", "present", "date unknown", "none")
MOMENT = r"(date unknown|None|[Pp]resent|\d{4}-\d\d-\d\d[\d :.TZ+-]{0,30}?)"
DATE_RANGE = re.compile(rf"\((?:Date range: )?{MOMENT} [-–] {MOMENT}\)$")


def is_context_block(context: str) -> bool:
    return "</FACTS>" in context


def context_hits(context: str) -> tuple[Hit, ...]:
    """A hit for each entry, with its section as the store. Text without sections is one hit."""
    sections = list(_sections(context))
    if not sections:
        return (Hit(text=context.strip()),) if context.strip() else ()
    return tuple(
        Hit(text=text, store=store, rank=rank, valid_from=_date(start), valid_to=_date(end))
        for store, body in sections
        for rank, (text, start, end) in enumerate(_entries(body), 1)
    )


def _sections(context: str) -> Iterator[tuple[str, str]]:
    starts: dict[str, int] = {}
    for tag in TAG.finditer(context):
        closing, name = tag.groups()
        if not closing:
            starts[name] = tag.end()
        elif name in starts:
            yield name.lower().replace("_", " "), context[starts[name] : tag.start()]
            starts.clear()


def _entries(body: str) -> Iterator[tuple[str, object, object]]:
    if (listed := _json_list(body)) is not None:
        for entry in listed:
            words = (entry.get(name) for name in ("entity_name", "fact", "summary", "content"))
            text = storable(": ".join(str(part) for part in words if part))
            yield text, entry.get("valid_at"), entry.get("invalid_at")
        return
    body = COMMENT.sub("", body)
    parts = ENTRY_START.split(body) if ENTRY_START.search(body) else body.splitlines()
    for text in filter(None, map(str.strip, parts)):
        if dates := DATE_RANGE.search(text):
            yield text[: dates.start()].rstrip(), dates[1], dates[2]
        else:
            yield text, "", ""


def _json_list(body: str) -> list[dict[str, Any]] | None:
    try:
        listed = json.loads(body)
    except (RecursionError, ValueError):
        return None
    if isinstance(listed, list) and all(isinstance(entry, dict) for entry in listed):
        return listed
    return None


def _date(moment: object) -> str:
    return "" if str(moment).lower() in OPEN_ENDS else storable(str(moment))
