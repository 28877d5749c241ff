"""OpenClaw's memories are Markdown files, and its events are changes to them."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from annotations.core.importing.files import limits
from annotations.core.importing.traces.chains import BadEvent, RawWrite

LONG_FILE = 4_000
"""Past this many characters, a version for every append would bury the few that matter."""


def with_whole_files(steps: Iterable[RawWrite], evidence: Collection[str] = ()) -> list[RawWrite]:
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
                raise BadEvent(f"with {file} rebuilt, {limits.record_too_large()}")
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
    old, new = _lines(before), _lines(update)
    if not old or old[:1] == new[:1]:
        return True
    entries = {line for line in old if not line.startswith("#")}
    return 0 < len(entries) <= 2 * len(entries.intersection(new))


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
