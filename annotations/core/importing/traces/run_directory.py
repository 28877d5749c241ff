"""The folder that MemEval's 2.0 runner writes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from annotations.core.errors import BadFile
from annotations.core.importing.files import Item, Source, json_items, parse
from annotations.core.importing.files.items import is_empty
from annotations.core.importing.inputs import InputFile
from annotations.core.importing.traces import events
from annotations.core.importing.traces.dispatch import detect, read_item, read_records
from annotations.core.importing.traces.event_shapes import Manifest
from annotations.core.importing.traces.failures import failed_run
from annotations.core.importing.traces.format import Result
from annotations.core.importing.traces.run_logs import log_items, record_id
from annotations.core.records import CaseRecord

NAME = "MemEval 2.0 run directory"
TRACE_FILES = ("traces.jsonl", "legacy_traces.jsonl", "legacy_trace.json")
"""The same cases three times over, the fullest first."""


def open_run(folder: Source) -> InputFile[CaseRecord]:
    traces = next(filter(None, (_file(folder, name) for name in TRACE_FILES)), None)
    errors = _file(folder, "errors.jsonl")
    if traces is None and errors:
        raise folder.bad(f"no question of this run was answered; {errors.name} says why")
    if traces is None:
        raise folder.bad(
            f"this folder has no {TRACE_FILES[0]}, so it is not a MemEval run; name the files in it"
        )
    return InputFile(
        folder.name, _results(traces, _manifest(folder), errors), NAME, size=traces.size()
    )


def _file(folder: Source, name: str) -> Source | None:
    for candidate in (name, f"{name}.gz"):
        source = Source(folder.path / candidate, f"{folder.name}/{candidate}", folder.progress)
        if source.exists() and not is_empty(source):
            return source
    return None


def _manifest(folder: Source) -> Manifest:
    source = _file(folder.quietly(), "manifest.json")
    for item in json_items(source) if source else ():
        if isinstance(item, BadFile):
            raise item
        return parse(Manifest, item)
    return Manifest()


def _results(traces: Source, manifest: Manifest, errors: Source | None) -> Iterator[Result]:
    found = detect(traces)
    if found is None:
        raise traces.bad("it holds no records of a MemEval run")
    if found.format is events.EVENTS:
        reader = replace(events.EVENTS, read=partial(events.read, manifest=manifest))
        for item in log_items(traces):
            yield read_item(item, reader) if isinstance(item, Item) else item
    else:
        yield from read_records(traces, found)
    if errors:
        yield from _failures(errors.quietly(), traces.quietly())


def _failures(errors: Source, traces: Source) -> Iterator[Result]:
    """The questions that failed, except those that a resumed run went on to answer."""
    answered = {record_id(item) or record_id(item, "trace_id") for item in json_items(traces)}
    for item in log_items(errors):
        if isinstance(item, BadFile):
            yield item
        elif isinstance(item, Item) and (name := record_id(item)) and name not in answered:
            yield failed_run(name, item.value.get("error"))
