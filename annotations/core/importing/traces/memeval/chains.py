"""Building update chains out of the events that MemEval's runners record."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from pydantic import ConfigDict, TypeAdapter

from annotations.core.batches import by_key
from annotations.core.importing.files import limits
from annotations.core.importing.files.items import BadField
from annotations.core.importing.traces.memeval.shapes import Note, RawEvent
from annotations.core.trace import Memory, Operation

OPERATIONS = {
    "ADD": Operation.ADD,
    "UPDATE": Operation.UPDATE,
    "DELETE": Operation.DELETE,
    "STRENGTHEN": Operation.LINK,
    "UPDATE_NEIGHBOR": Operation.UPDATE,
}
NO_WRITE = ("NONE", "NOOP")
MEMORIES = TypeAdapter(list[Memory], config=ConfigDict(defer_build=True))
"""Builds memories with their events in one call, which is a third faster than a call for each."""
Raw = TypeVar("Raw", bound=RawEvent)

LONG_FILE = 4_000
"""Past this many characters, a version for every append would bury the few that matter."""


@dataclass(slots=True)
class RawWrite:
    """An event whose place in the dialogue is still being worked out."""

    raw: RawEvent
    timestamp: str = ""
    source_turns: tuple[str, ...] = ()


def memories_of(chains: Mapping[tuple[str, str], list[RawWrite]]) -> list[Memory]:
    """From the steps of each memory, by its store and its id."""
    return MEMORIES.validate_python(
        [{"store": key[0], "id": key[1], "events": list(_events(chains[key]))} for key in chains]
    )


def chained(store: str, steps: Iterable[RawWrite], cited: Container[str] = ()) -> list[Memory]:
    """The memories of a store, from its writes in the order in which they happened."""
    numbered = enumerate(_with_whole_files(steps, cited), 1)
    # OpenClaw's ids are hashes of the content, so there the file is what lasts.
    named = (((store, s.raw.file or s.raw.id or f"unnamed-{n}"), s) for n, s in numbered)
    return memories_of(by_key(named))


def writes(events: Iterable[Raw]) -> list[Raw]:
    """The events that changed something."""
    return [raw for raw in events if not raw.error and raw.event not in NO_WRITE]


def _events(steps: Iterable[RawWrite]) -> Iterator[dict[str, object]]:
    """The fields of each `Event`."""
    text_before = None
    for step in steps:
        raw, text, previous = step.raw, step.raw.text, step.raw.previous_memory
        if not (operation := OPERATIONS.get(raw.event)):
            cause = f"expected one of {', '.join(OPERATIONS)}, found {raw.event[:40]!r}"
            raise BadField(cause, "event")
        previous = (previous.content if isinstance(previous, Note) else previous) or None
        if not text and operation in (Operation.DELETE, Operation.LINK):
            text = previous or text_before or ""
        yield {
            "operation": operation,
            "text": text,
            "previous_text": None if previous == text_before else previous,
            "timestamp": step.timestamp,
            "source_turns": step.source_turns,
            "attributes": raw.attributes(),
        }
        text_before = text


def _with_whole_files(steps: Iterable[RawWrite], evidence: Container[str]) -> list[RawWrite]:
    """The steps, with the file's full text in each change to a file.

    A run of appends to a long file becomes one step, except for those that read evidence.
    """
    done: list[RawWrite] = []
    latest: dict[str, int] = {}
    appending: dict[str, bool] = {}
    rebuilt = 0
    for step in steps:
        file = step.raw.file
        before = done[latest[file]] if file in latest and step.raw.event == "UPDATE" else None
        routine = False
        if before and not is_rewrite(before.raw.text, step.raw.text):
            text = before.raw.text.rstrip("\n") + "\n" + step.raw.text.lstrip("\n")
            if (rebuilt := rebuilt + len(text)) > limits.RECORD_CHARACTERS:
                raise BadField(f"with {file} rebuilt, {limits.record_too_large()}", "event")
            step = replace(step, raw=replace(step.raw, memory=text))
            routine = len(text) > LONG_FILE and not any(t in evidence for t in step.source_turns)
            if routine and appending[file]:
                sources = tuple(dict.fromkeys(before.source_turns + step.source_turns))
                done[latest[file]] = replace(step, source_turns=sources)
                continue
        if file:
            latest[file], appending[file] = len(done), routine
        done.append(step)
    return done


def is_rewrite(before: str, update: str) -> bool:
    """Whether an UPDATE holds the whole file, rather than what was appended to it.

    Nothing says which. It is taken for the whole file if it opens with the same line, or if it
    repeats half of the file's entries. In doubt it is appended, so that no loss is invented.
    """
    old, new = (list(filter(None, map(str.strip, text.splitlines()))) for text in (before, update))
    if not old or old[:1] == new[:1]:
        return True
    entries = {line for line in old if not line.startswith("#")}
    return 0 < len(entries) <= 2 * len(entries.intersection(new))
