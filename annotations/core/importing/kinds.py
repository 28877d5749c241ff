"""What kind of file this is, and opening it with that kind's reader."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from annotations.core.errors import BadFile
from annotations.core.importing.dialogues import locomo, longmemeval
from annotations.core.importing.dialogues.entries import DatasetEntry
from annotations.core.importing.files import Item, Progress, UserFile, json_items, parse
from annotations.core.importing.files.items import describe, is_empty
from annotations.core.importing.inputs import InputFile, Notice, sources_at
from annotations.core.importing.labels.reading import open_labels
from annotations.core.importing.labels.rows import LabelRow
from annotations.core.importing.traces import hypotheses
from annotations.core.importing.traces.failures import (
    FAILURES,
    failed_run,
    lost_conversation,
    with_failure_noted,
)
from annotations.core.importing.traces.format import Fields, Format, Result
from annotations.core.importing.traces.graph import GRAPH_FACTS
from annotations.core.importing.traces.memeval import events, sessions
from annotations.core.importing.traces.memeval.chains import BadEvent
from annotations.core.importing.traces.memeval.classic import CLASSIC
from annotations.core.importing.traces.memeval.events import EVENTS, Manifest
from annotations.core.importing.traces.memeval.runs import log_items, record_id, unwrapped
from annotations.core.importing.traces.memeval.subjects import SUBJECTS
from annotations.core.importing.traces.native import NATIVE
from annotations.core.importing.traces.reruns import Reruns, Row, rerun_notice
from annotations.core.importing.traces.results.names import field_of, plain
from annotations.core.importing.traces.results.options import ReadingOptions
from annotations.core.importing.traces.results.reading import open_results
from annotations.core.records import CaseRecord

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

NAME = "MemEval 2.0 run directory"
TRACE_FILES = ("traces.jsonl", "legacy_traces.jsonl", "legacy_trace.json")
"""The same cases three times over, the fullest first."""

TRACE_FIELDS = ("id", "person1", "subjects", "speaker_1_memories", "hypothesis")


def read_traces(path: Path) -> Iterable[Result]:
    """The entries of one trace file or run directory."""
    return open_trace_files([path])[0].entries


def open_trace_files(
    paths: Sequence[Path],
    *,
    names: Sequence[str] | None = None,
    progress: Progress | None = None,
    options: ReadingOptions | None = None,
) -> list[InputFile[CaseRecord]]:
    """Open the files of one import, refusing it before any is read if one is of no use.

    A LongMemEval dataset among them supplies the questions to the hypotheses, and is not itself
    returned. Read in order, the files count `progress` up to the sum of their sizes.
    """
    shown = names or [str(path) for path in paths]
    sources = [UserFile(path, name, progress) for path, name in zip(paths, shown, strict=True)]
    options = options or ReadingOptions()
    detected = [(each, None if each.is_folder() else _detect(each, options)) for each in sources]
    datasets = [s for s, found in detected if found and found.format is hypotheses.DATASET]
    if datasets and not any(f and f.format is hypotheses.HYPOTHESES for _, f in detected):
        raise datasets[0].bad(hypotheses.NO_HYPOTHESES)
    given_apart = [UserFile(options.dialogues, str(options.dialogues))] if options.dialogues else []
    inputs: list[InputFile[CaseRecord]] = []
    for given, found in detected:
        source = given.after(sum(input_file.size for input_file in inputs))
        if found is None:
            inputs.append(open_run(source) if source.is_folder() else open_results(source, options))
        elif found.format is hypotheses.HYPOTHESES:
            inputs.append(hypotheses.with_datasets(source, datasets or given_apart, options))
        elif found.format is hypotheses.ANSWERED_DATASET:
            inputs.append(hypotheses.with_datasets(source, [source], options))
        elif found.format is not hypotheses.DATASET:
            entries = read_records(source, found)
            inputs.append(
                InputFile(source.name, entries, found.format.name, source.path, source.size())
            )
    return inputs


def _detect(source: UserFile, options: ReadingOptions) -> "Detected | None":
    """Named paths make a file a harness's results. Hypotheses may only have their verdict named."""
    if options.records or options.fields.keys() - {"judged_correct"}:
        return None
    found = detect(source)
    return found if not options.fields or (found and found.format in hypotheses.FORMATS) else None


class Detected(NamedTuple):
    format: Format
    is_run_log: bool


def detect(source: UserFile) -> Detected | None:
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


def _first_items(source: UserFile) -> Iterator[Item]:
    """The reader of results meets any fault again, and streams what is too large here."""
    with suppress(BadFile):
        left = RECORDS_TO_DETECT
        for item in json_items(source.quietly()):
            if isinstance(item, Item):
                yield item
            left -= not (isinstance(item, Item) and _format_of(item) is FAILURES)
            if not left:
                return


def read_records(source: UserFile, found: Detected) -> Iterator[Result]:
    """Each record is read as what it is. One of no format is checked against the file's."""
    usual = CLASSIC if found.format is FAILURES else found.format
    replaced = _reruns(source).replaced() if usual in (NATIVE, GRAPH_FACTS) else {}
    for number, item in enumerate(log_items(source) if found.is_run_log else json_items(source)):
        if number not in replaced:
            yield read_item(item, _format_of(item) or usual) if isinstance(item, Item) else item
            yield from lost_conversation(item) if isinstance(item, Item) else ()
    if replaced:
        yield Notice(source.name, "", rerun_notice(len(replaced)))


def _reruns(source: UserFile) -> Reruns:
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


def open_run(folder: UserFile) -> InputFile[CaseRecord]:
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


def _file(folder: UserFile, name: str) -> UserFile | None:
    for candidate in (name, f"{name}.gz"):
        source = UserFile(folder.path / candidate, f"{folder.name}/{candidate}", folder.progress)
        if source.exists() and not is_empty(source):
            return source
    return None


def _manifest(folder: UserFile) -> Manifest:
    source = _file(folder.quietly(), "manifest.json")
    for item in json_items(source) if source else ():
        if isinstance(item, BadFile):
            raise item
        return parse(Manifest, item)
    return Manifest()


def _results(traces: UserFile, manifest: Manifest, errors: UserFile | None) -> Iterator[Result]:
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


def _failures(errors: UserFile, traces: UserFile) -> Iterator[Result]:
    """The questions that failed, except those that a resumed run went on to answer."""
    answered = {record_id(item) or record_id(item, "trace_id") for item in json_items(traces)}
    for item in log_items(errors):
        if isinstance(item, BadFile):
            yield item
        elif isinstance(item, Item) and (name := record_id(item)) and name not in answered:
            yield failed_run(name, item.value.get("error"))


class Dataset(NamedTuple):
    name: str
    fields: set[str]
    read: Callable[[Item], Iterator[DatasetEntry | Notice]]


DATASETS = (
    Dataset("LoCoMo dialogues", {"conversation", "qa"}, locomo.read_sample),
    Dataset("LongMemEval dialogues", {"haystack_sessions"}, longmemeval.read_question),
    Dataset("LoCoMo audit", {"golden_answer", "error_type"}, locomo.read_doubt),
)


def open_dialogue_files(
    paths: Sequence[Path], *, names: Sequence[str] | None = None, progress: Progress | None = None
) -> list[InputFile[DatasetEntry]]:
    inputs = []
    for source in sources_at(paths, names, progress):
        dataset = dataset_of(source)
        if dataset is None:
            raise source.bad(
                "this is not LoCoMo, LongMemEval or the LoCoMo audit's errors.json; traces are "
                "imported as traces (memeval import_traces), and labels as labels "
                "(memeval import_labels)"
            )
        entries = _entries(source, dataset)
        inputs.append(InputFile(source.name, entries, dataset.name, source.path, source.size()))
    return inputs


def dataset_of(source: UserFile) -> Dataset | None:
    first = next(json_items(source.quietly()), None)
    if isinstance(first, BadFile):
        raise first
    fields = first.value.keys() if first and isinstance(first.value, dict) else set()
    if is_result(fields):
        return None
    return next((dataset for dataset in DATASETS if dataset.fields <= fields), None)


def _entries(source: UserFile, dataset: Dataset) -> Iterator[DatasetEntry | BadFile | Notice]:
    for item in json_items(source):
        try:
            yield from [item] if isinstance(item, BadFile) else dataset.read(item)
        except BadFile as error:
            yield error


def is_result(names: Iterable[str]) -> bool:
    """A harness's record may have a `label` or an `error_type` of its own."""
    names = set(map(plain, names))
    ours = names & {"case_id", "source_key", "haystack_sessions", "conv_id_question_id"}
    return not ours and {"question", "response"} <= set(map(field_of, names))


def other_kind(fields: Fields) -> str | None:
    """What the record's file is and what to do with it, if it is a known kind without traces."""
    if is_result(fields):
        return None
    traced = any(name in fields for name in TRACE_FIELDS)
    if "conv_id_question_id" in fields or "diagnosis_mode" in fields:
        return (
            "this file holds a judge's results, not traces; they become a run, which only the "
            "command line can import (memeval import_verdicts)"
        )
    if ("labels" in fields or "label" in fields) and not traced:
        return "this file holds labels, not traces; import it as labels (memeval import_labels)"
    if "conversation" in fields and "qa" in fields:
        return (
            "this is the LoCoMo dataset, which has no responses; import it alone, as dialogues "
            "(memeval import_dialogues)"
        )
    if "memory_backend" in fields and "question" not in fields:
        return "this is the manifest of a MemEval run; name the run's folder instead"
    if "golden_answer" in fields and "error_type" in fields:
        return "this is an audit of LoCoMo's reference answers, and holds no traces"
    if "person1" in fields and not any(name.startswith(("qa_", "error")) for name in fields):
        return (
            "this file holds memories but no questions; import the trace file that the same "
            "run wrote (its name lacks _memory)"
        )
    return None


def open_label_files(
    paths: Sequence[Path], *, names: Sequence[str] | None = None, progress: Progress | None = None
) -> list[InputFile[LabelRow]]:
    inputs = []
    for source in sources_at(paths, names, progress):
        kind, entries = open_labels(source)
        inputs.append(InputFile(source.name, entries, kind, source.path, source.size()))
    return inputs
