"""Markdown memory files as entries that keep their identity from one version to the next."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import fuzz, process

REWORDED = 60
"""An entry this similar to one that vanished from its file, in per cent, is that one changed."""
_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")


class Entry(NamedTuple):
    """A list item or a paragraph."""

    file: str
    heading: str
    text: str
    lines: range
    id: str = ""


class MemoryFiles:
    def __init__(self, folder: Path, patterns: Sequence[str]) -> None:
        self._folder, self._patterns = folder, patterns
        self._numbers = count(1)
        self.entries: list[Entry] = []

    def read(self) -> list[Entry]:
        paths = sorted(path for pattern in self._patterns for path in self._folder.glob(pattern))
        fresh = [
            entry
            for path in paths
            for entry in _entries(
                path.relative_to(self._folder).as_posix(), path.read_text("utf-8", "replace")
            )
        ]
        unchanged: dict[str, list[Entry]] = {}
        for entry in self.entries:
            unchanged.setdefault(entry.text, []).append(entry)
        ids = [same.pop(0).id if (same := unchanged.get(each.text)) else "" for each in fresh]
        gone = {each.id: each for left in unchanged.values() for each in left}
        self.entries = [
            each._replace(id=key or self._identify(each, gone))
            for each, key in zip(fresh, ids, strict=True)
        ]
        return self.entries

    def shortened(self, file: str, most: int, head: int, tail: int) -> list[Entry]:
        """A file's entries or, if it is too long, what its start and its end hold of them."""
        entries = {n: each for each in self.entries if each.file == file for n in each.lines}
        if not entries:
            return []
        content = (self._folder / file).read_text("utf-8", "replace").rstrip()
        if len(content) > most:
            # The lines keep their numbers, by which the entries are known.
            gap = "\n" * content[head:-tail].count("\n") or " "
            content = content[:head] + gap + content[-tail:]
        left = (each for each in _entries(file, content) if each.lines.start in entries)
        return [entries[each.lines.start]._replace(text=each.text) for each in left]

    def _identify(self, entry: Entry, gone: dict[str, Entry]) -> str:
        texts = {key: each.text for key, each in gone.items() if each.file == entry.file}
        if match := process.extractOne(entry.text, texts, scorer=fuzz.ratio, score_cutoff=REWORDED):
            return gone.pop(match[2]).id
        return f"entry-{next(self._numbers)}"


def _entries(file: str, content: str) -> Iterator[Entry]:
    heading, block = "", list[str]()
    for number, line in enumerate([*content.split("\n"), ""], 1):
        is_heading = line.startswith("#")
        if block and (is_heading or not line.strip() or _ITEM.match(line)):
            yield Entry(file, heading, " ".join(block), range(number - len(block), number))
            block = []
        if is_heading:
            heading = line.lstrip("#").strip()
        elif line.strip():
            block.append(line[item.end() if (item := _ITEM.match(line)) else 0 :].strip())
