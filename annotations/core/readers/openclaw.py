"""OpenClaw's memories are Markdown files, and its events are changes to them."""


def file_after(before: str, update: str) -> str:
    """A file's text after an UPDATE, which holds either what was appended or the whole file.

    Nothing says which. It is taken for the whole file if it opens with the same line, or if it
    repeats half of the file's entries. In doubt it is appended, so that no loss is invented.
    """
    old, new = _lines(before), _lines(update)
    if not old:
        return update
    if not new:
        return before
    entries = {line for line in old if not line.startswith("#")}
    kept = len(entries.intersection(new))
    if old[0] == new[0] or (kept and 2 * kept >= len(entries)):
        return update
    return before.rstrip("\n") + "\n" + update.lstrip("\n")


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
