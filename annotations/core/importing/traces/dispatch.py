"""Telling a record's format from its content, and handing it to that format's reader."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from annotations.core.errors import BadFile
from annotations.core.importing.files import Item, Source, json_items
from annotations.core.importing.files.validation import describe
from annotations.core.importing.inputs import Notice
from annotations.core.importing.traces import hypotheses, sessions
from annotations.core.importing.traces.chains import BadEvent
from annotations.core.importing.traces.classic import CLASSIC
from annotations.core.importing.traces.events import EVENTS
from annotations.core.importing.traces.failures import (
    FAILURES,
    lost_conversation,
    with_failure_noted,
)
from annotations.core.importing.traces.format import Format, Result
from annotations.core.importing.traces.graph_facts import GRAPH_FACTS
from annotations.core.importing.traces.native import NATIVE
from annotations.core.importing.traces.other_kinds import other_kind
from annotations.core.importing.traces.reruns import Reruns, Row, rerun_notice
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
    *hypotheses.FORMATS,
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
        left = RECORDS_TO_DETECT
        for item in json_items(source.quietly()):
            if isinstance(item, Item):
                yield item
            left -= not (isinstance(item, Item) and _format_of(item) is FAILURES)
            if not left:
                return


def read_records(source: Source, found: Detected) -> Iterator[Result]:
    """Each record is read as what it is. One of no format is checked against the file's."""
    usual = CLASSIC if found.format is FAILURES else found.format
    replaced = _reruns(source).replaced() if usual in (NATIVE, GRAPH_FACTS) else {}
    for number, item in enumerate(log_items(source) if found.is_run_log else json_items(source)):
        if number not in replaced:
            yield read_item(item, _format_of(item) or usual) if isinstance(item, Item) else item
            yield from lost_conversation(item) if isinstance(item, Item) else ()
    if replaced:
        yield Notice(source.name, "", rerun_notice(len(replaced)))


def _reruns(source: Source) -> Reruns:
    reruns = Reruns()
    with suppress(BadFile):
        for number, item in enumerate(json_items(source.quietly())):
            if isinstance(item, Item) and isinstance(item.value, dict) and "id" in item.value:
                get = item.value.get
                question, setup = hash(str(get("question") or "")), hash(str(get("setup")))
                row = Row(number, str(get("id")), question, setup, bool(get("response")))
                reruns.lists[(item.key or "",)].append(row)
    return reruns


def _with_blank_response(item: Item) -> Item:
    """A response that is null, or absent beside an error, is one that the system did not give."""
    fields = item.value if isinstance(item.value, dict) else {}
    for question, response in (("question", "response"), ("qa_question", "qa_response")):
        given_up = response in fields or fields.get("error")
        if question in fields and given_up and fields.get(response) is None:
            return item._replace(value=fields | {response: ""})
    return item


def read_item(item: Item, reader: Format) -> Result:
    try:
        return with_failure_noted(reader.read(_with_blank_response(item)))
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
