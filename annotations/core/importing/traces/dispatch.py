"""Telling a record's format from its content, and handing it to that format's reader."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from pydantic import ValidationError

from annotations.core.errors import BadFile
from annotations.core.importing.files import Item, Source, json_items
from annotations.core.importing.files.validation import describe
from annotations.core.importing.traces import hypotheses, sessions
from annotations.core.importing.traces.chains import BadEvent
from annotations.core.importing.traces.classic import CLASSIC
from annotations.core.importing.traces.events import EVENTS
from annotations.core.importing.traces.failures import FAILURES
from annotations.core.importing.traces.format import Format, Result
from annotations.core.importing.traces.graph_facts import GRAPH_FACTS
from annotations.core.importing.traces.native import NATIVE
from annotations.core.importing.traces.other_kinds import other_kind
from annotations.core.importing.traces.run_logs import log_items, record_id, unwrapped
from annotations.core.importing.traces.subjects import SUBJECTS

# A format comes before those that would also match its records.
FORMATS = (
    FAILURES,
    GRAPH_FACTS,
    NATIVE,
    SUBJECTS,
    sessions.LONGMEMEVAL_SESSIONS,
    sessions.OPENCLAW_SESSIONS,
    sessions.LOCOMO_SESSIONS,
    CLASSIC,
    EVENTS,
    hypotheses.ANSWERED_DATASET,
    hypotheses.DATASET,
    hypotheses.HYPOTHESES,
)
RECORDS_TO_DETECT = 100


class Detected(NamedTuple):
    format: Format
    is_run_log: bool


def detect(source: Source) -> Detected | None:
    """The format of the first record that has one, other than a failure. None if none has."""
    failure, unknown = None, False
    for item in _first_items(source):
        for record in unwrapped(item):
            if isinstance(record.value, dict) and (advice := other_kind(record.value)):
                raise source.bad(advice)
            found = _format_of(record)
            if found is FAILURES:
                failure = Detected(found, is_run_log=False)
            elif found:
                logged = found is EVENTS or record is not item
                return Detected(found, is_run_log=logged and record_id(item) is not None)
            unknown |= found is None
    return None if unknown else failure


def _first_items(source: Source) -> Iterator[Item]:
    """The reader of results meets any fault again, and streams what is too large here."""
    with suppress(BadFile):
        items = islice(json_items(source.quietly()), RECORDS_TO_DETECT)
        yield from (item for item in items if isinstance(item, Item))


def read_records(source: Source, found: Detected) -> Iterator[Result]:
    """Each record is read as what it is. One of no format is checked against the file's."""
    usual = CLASSIC if found.format is FAILURES else found.format
    for item in log_items(source) if found.is_run_log else json_items(source):
        yield read_item(item, _format_of(item) or usual) if isinstance(item, Item) else item


def read_item(item: Item, reader: Format) -> Result:
    try:
        return reader.read(item)
    except BadFile as error:
        return error
    except ValidationError as error:
        return describe(error, item)
    except BadEvent as error:
        return item.bad(str(error), "event")


def _format_of(item: Item) -> Format | None:
    if isinstance(item.value, dict):
        for candidate in FORMATS:
            if candidate.matches(item.value):
                return candidate
    return None
