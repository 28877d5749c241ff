"""mem0's replies as recorder events. It reads them by their fields, and imports no mem0."""

from pydantic import TypeAdapter, ValidationError

from annotations.core.errors import Refused
from annotations.core.importing.traces.mem0 import OPERATIONS, Rows, search_hits
from annotations.core.recording.log import MemoryLog
from annotations.core.trace import Hit


def note_mem0_add(log: MemoryLog, result: object) -> None:
    """Note what `add` returned. Inside `ingesting`, the writes are linked to those turns."""
    for row in _rows_of("add", result):
        if row.event != "ADD" and row.event in OPERATIONS and log.memory(row.id) is None:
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
    return search_hits(_rows_of("search", results))


def _rows_of(method: str, reply: object) -> Rows:
    try:
        return TypeAdapter(Rows).validate_python(reply)
    except ValidationError:
        raise Refused(
            f"This {type(reply).__name__} is not what a finished call of mem0's `{method}` returns."
        ) from None
