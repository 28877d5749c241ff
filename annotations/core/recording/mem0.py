"""mem0's replies as recorder events. It reads them by their fields, and imports no mem0."""

from annotations.core.importing.traces.mem0 import Rows, search_hits
from annotations.core.recording.log import MemoryLog, read_reply
from annotations.core.trace import Hit


def note_mem0_add(log: MemoryLog, result: object) -> None:
    """Note what `add` returned. Inside `ingesting`, the writes are linked to those turns."""
    for row in read_reply(Rows, result, "a finished call of mem0's `add`"):
        if row.event in ("UPDATE", "DELETE") and log.memory(row.id) is None:
            # The old text in a reply is only the model's claim, so it is the last resort.
            with log.narrowed(()):
                log.add(row.id, row.before or row.memory)
        if row.event == "ADD":
            log.add(row.id, row.memory, attributes=row.attributes)
        elif row.event == "UPDATE":
            log.update(row.id, row.memory)
        elif row.event == "DELETE":
            log.delete(row.id)


def mem0_hits(results: object) -> tuple[Hit, ...]:
    """What `search` returned, as retrieved memories."""
    return search_hits(read_reply(Rows, results, "mem0's `search`"))
