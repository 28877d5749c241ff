"""The kinds of file that can be imported: how each is recognised, and which reader opens it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from annotations.core.batches import by_key
from annotations.core.errors import BadFile, Refused
from annotations.core.importing.dialogues import beam, locomo, longmemeval, memsyco
from annotations.core.importing.dialogues.entries import LOCOMO, LONGMEMEVAL
from annotations.core.importing.files import Fields, Item, Progress, UserFile, json_items
from annotations.core.importing.files.items import first_fields
from annotations.core.importing.inputs import InputFile, Notice
from annotations.core.importing.labels import is_header, is_label_table, open_labels
from annotations.core.importing.traces import failures, graph, halumem, mem0, native
from annotations.core.importing.traces.hits import MEM0
from annotations.core.importing.traces.hypotheses import is_hypothesis, open_hypotheses
from annotations.core.importing.traces.memeval import classic, events
from annotations.core.importing.traces.memeval.backends import read_subjects
from annotations.core.importing.traces.memeval.shapes import OPENCLAW
from annotations.core.importing.traces.native import latest_items
from annotations.core.importing.traces.results.mapping import ReadingOptions
from annotations.core.importing.traces.results.names import is_result
from annotations.core.importing.traces.results.reading import open_results
from annotations.core.records import CaseRecord

NATIVE = "native traces"
SUBJECTS = "MemEval subjects records"
DATASETS = "LoCoMo, LongMemEval, BEAM, MemSyco-Bench"
RECORDS_TO_DETECT = 100
Matches = Callable[[Fields], object]
TRACE_FIELDS = ("id", "person1", "subjects", "speaker_1_memories", "hypothesis")


class Holds(StrEnum):
    TRACES = "traces"
    LABELS = "labels"
    DIALOGUES = "dialogues"
    VERDICTS = "verdicts"
    NOTHING = "nothing"


ADVICE = {
    Holds.LABELS: "import it as labels (memeval import_labels)",
    Holds.DIALOGUES: "import it alone, as dialogues (memeval import_dialogues)",
    Holds.VERDICTS: "they become a run, on the command line only (memeval import_verdicts)",
}


@dataclass(frozen=True)
class Kind:
    name: str
    """Imports store it as their format, and refusals say that a file holds it."""
    matches: Matches = lambda _: False
    """Whether a record with these fields is of this kind."""
    read: Callable[[Item], Any] | None = None
    """The entry in one record, or an iterator of several. It raises `BadFile` for a bad record."""
    holds: Holds = Holds.TRACES
    items: Callable[[UserFile], Iterable[Item | BadFile | Notice]] = json_items
    """The records that are to be read."""
    open: Callable[[UserFile, str, ReadingOptions], InputFile[Any]] | None = None
    """In the place of `read`, for a file that must be read as a whole."""
    is_file: Callable[[UserFile], object] | None = None
    """In the place of `matches`, for a folder or anything else that is not JSON."""
    advice: str = ""
    """For somebody who imports it as something else."""
    only_among: tuple[Holds | None, ...] = ()
    """For a kind that a harness's results can resemble: what the file must be wanted as."""

    def is_sought(self, wanted: Holds | None) -> bool:
        if self.only_among:
            return wanted in self.only_among
        # A trace may also carry its label or its dialogue.
        return wanted in (None, Holds.TRACES) or self.holds is not Holds.TRACES


def has(*names: str) -> Matches:
    return lambda fields: fields.keys() >= set(names)


def has_any(*names: str) -> Matches:
    return lambda fields: not fields.keys().isdisjoint(names)


def _is_labelled(fields: Fields) -> bool:
    traced = any(name in fields for name in TRACE_FIELDS)
    if is_header(fields):
        return not (traced and "question" in fields)
    return not traced and ("label" in fields or "labels" in fields)


def _has_only_memories(fields: Fields) -> bool:
    return "person1" in fields and not any(name.startswith(("qa_", "error")) for name in fields)


def _is_exported_verdicts(source: UserFile) -> object:
    header = rb"\W*study\W.*\btrace_set\W.*\bcase_id\W(?=.*\bstrategy\W)"
    return re.match(header, source.head()[:1000])


def _per_session(name: str, matches: Matches, system: str, dataset: str) -> Kind:
    read = partial(classic.read_sessions, system=system, dataset=dataset)
    return Kind(f"MemEval per-session traces ({name})", matches, read)


def _open_run(folder: UserFile, name: str, _options: ReadingOptions) -> InputFile[CaseRecord]:
    if not (traces := events.traces_in(folder)):
        return InputFile(folder.name, events.failures_in(folder), name)
    kind = kind_of(traces, Holds.TRACES)
    if not (kind and kind.read and kind.holds is Holds.TRACES):
        raise traces.bad("it holds no records of a MemEval run")
    if kind is EVENTS:
        kind = replace(kind, read=partial(events.read, manifest=events.manifest_of(folder)))
    items = chain(kind.items(traces), events.failures_in(folder))
    return InputFile(folder.name, items, name, size=traces.size(), read=_reader(kind))


LOCOMO_AUDIT = Kind(
    "LoCoMo audit", has("golden_answer", "error_type"), locomo.read_doubt, Holds.DIALOGUES
)
LONGMEMEVAL_DIALOGUES = Kind(
    "LongMemEval dialogues",
    has("haystack_sessions"),
    longmemeval.read_question,
    Holds.DIALOGUES,
    advice=f"{ADVICE[Holds.DIALOGUES]}, or together with a hypotheses file",
)
HYPOTHESES = Kind("LongMemEval hypotheses", is_hypothesis, open=open_hypotheses)
FAILURES = Kind("MemEval failure records", failures.matches, failures.read)
CLASSIC = Kind("MemEval classic traces", has("qa_question"), classic.read)
EVENTS = Kind(
    "MemEval 2.0 event traces",
    lambda fields: "events" in fields and ("qa" in fields or "trace_id" in fields),
    events.read,
    items=events.log_items,
)
PROBES_OR_COMPLAINTS = Kind(
    "probes or complaints",
    has_any("biased_answer", "dialogue", "needs", "avoid"),
    advice="import it as traces (memeval import_traces), or run a system on it (memeval capture)",
    only_among=(Holds.DIALOGUES,),
)
# A kind comes before those that would also match its records.
KINDS = (
    Kind(
        "BEAM dialogues",
        read=beam.read_conversation,
        holds=Holds.DIALOGUES,
        items=beam.conversations,
        is_file=beam.conversations,
    ),
    Kind("MemEval 2.0 run directory", is_file=events.is_run, open=_open_run),
    Kind(
        "an evaluator's verdicts from `export`",
        has("run", "strategy", "label"),
        holds=Holds.NOTHING,
        is_file=_is_exported_verdicts,
        advice="to move runs to another installation, use `backup` and `restore`",
    ),
    Kind(
        "an evaluator's verdicts from MemEval",
        has_any("conv_id_question_id", "diagnosis_mode"),
        holds=Holds.VERDICTS,
    ),
    Kind("labels", _is_labelled, holds=Holds.LABELS),
    Kind("a label table", holds=Holds.LABELS, is_file=is_label_table, only_among=(None,)),
    Kind("LoCoMo dialogues", locomo.is_locomo, locomo.read_sample, Holds.DIALOGUES),
    Kind("LoCoMo-style dialogues", locomo.is_like_a_sample, locomo.read_sample, Holds.DIALOGUES),
    Kind(
        "MemSyco-Bench dialogues",
        has("task", "dialogue", "memory", "evaluation"),
        memsyco.read_row,
        Holds.DIALOGUES,
        advice=f"{ADVICE[Holds.DIALOGUES]}, or run a memory system on it (memeval capture)",
    ),
    Kind(
        "a part of a BEAM conversation",
        lambda fields: has("batch_number", "turns")(fields) or "why_unanswerable" in fields,
        holds=Holds.NOTHING,
        advice="name the conversation's folder, on the command line (memeval import_dialogues)",
    ),
    LOCOMO_AUDIT,
    Kind(
        "the manifest of a MemEval run",
        lambda fields: "memory_backend" in fields and "question" not in fields,
        holds=Holds.NOTHING,
        advice="name the run's folder instead",
    ),
    Kind(
        "memories but no questions",
        _has_only_memories,
        holds=Holds.NOTHING,
        advice="import the trace file that the same run wrote (its name lacks _memory)",
    ),
    FAILURES,
    Kind("Zep or Graphiti facts", has_any("zep", "graphiti"), graph.read, items=latest_items),
    Kind("mem0's replies", mem0.matches, mem0.read, items=latest_items),
    Kind(NATIVE, native.matches, native.read, items=latest_items),
    Kind(
        SUBJECTS,
        lambda each: "qa_question" in each and each.get("subjects"),
        read_subjects,
    ),
    _per_session(LONGMEMEVAL, has("qa_question", "answer_session_ids"), MEM0, LONGMEMEVAL),
    _per_session(OPENCLAW, classic.is_openclaw, OPENCLAW, LOCOMO),
    _per_session(LOCOMO, classic.is_locomo, MEM0, LOCOMO),
    CLASSIC,
    EVENTS,
    Kind("HaluMem run", halumem.matches, halumem.read),
    Kind(SUBJECTS, has("record_id", "records"), read_subjects, items=events.log_items),
    HYPOTHESES,
    LONGMEMEVAL_DIALOGUES,
    PROBES_OR_COMPLAINTS,
)
READERS = by_key((kind.holds, kind) for kind in KINDS if kind.read)


def kind_of(source: UserFile, wanted: Holds | None = None) -> Kind | None:
    """That of the first record that has one. None leaves the file to the general reader."""
    kinds = [kind for kind in KINDS if kind.is_sought(wanted)]
    if found := next((kind for kind in kinds if kind.is_file and kind.is_file(source)), None):
        return found
    seen = Counter[Kind | None]()
    # The general reader meets any fault again, and streams what is too large here.
    with suppress(BadFile):
        for item in (each for each in json_items(source.ahead()) if isinstance(each, Item)):
            found = _match(item.fields, kinds)
            if found and found is not FAILURES and not item.fields.keys() <= native.BARE:
                return found
            seen[found] += 1
            if seen.total() - seen[FAILURES] == RECORDS_TO_DETECT:
                break
    return None if None in seen else min(seen, key=lambda kind: kind is FAILURES, default=None)


def files_of(source: UserFile) -> list[UserFile]:
    """A folder that is no kind of its own stands for the files in it."""
    if not source.is_folder() or events.is_run(source) or beam.conversations(source):
        return [source]
    if files := source.files():
        return files
    raise source.bad("this folder has no JSON, JSON Lines, CSV or xlsx file")


def refusal(source: UserFile, kind: Kind, wanted: Holds) -> BadFile:
    advice = kind.advice or ADVICE[kind.holds]
    return source.bad(f"this file holds {kind.name}, and cannot be imported as {wanted}; {advice}")


def open_files(
    wanted: Holds,
    paths: Sequence[Path],
    *,
    names: Sequence[str] | None = None,
    progress: Progress | None = None,
    options: ReadingOptions | None = None,
) -> list[InputFile[Any]]:
    """Open the files of one import, refusing it before any is read if one is of no use.

    A dataset that gives another of the files its questions is not itself returned. Read in
    order, the files count `progress` up to the sum of their sizes.
    """
    options = options or ReadingOptions()
    given = map(partial(UserFile, progress=progress), paths, names or map(str, paths))
    sources = [file for each in given for file in files_of(each)]
    kinds = cache(partial(_chosen_kind, wanted=wanted, options=options))
    inputs: list[InputFile[Any]] = []
    bytes_before = 0
    for source in sources:
        kind = kinds(source)
        if kind is HYPOTHESES:
            datasets = [each for each in sources if kinds(each) is LONGMEMEVAL_DIALOGUES]
            options = replace(options, dialogues=datasets or options.dialogues)
        if kind is None or kind.holds is wanted:
            inputs.append(_open(source.after(bytes_before), kind, wanted, options))
            bytes_before += inputs[-1].size
        elif not (kind is LONGMEMEVAL_DIALOGUES and HYPOTHESES in map(kinds, sources)):
            raise refusal(source, kind, wanted)
        if len(sources) > 1:  # A folder may have more files than can be open at once.
            source.close()
    return inputs


open_trace_files = partial(open_files, Holds.TRACES)
open_label_files = partial(open_files, Holds.LABELS)
open_dialogue_files = partial(open_files, Holds.DIALOGUES)


def held_by(paths: Sequence[Path], names: Sequence[str]) -> Holds:
    """What files hold when nobody has said. The reader of traces reports any fault."""
    found = {}
    for source in map(UserFile, paths, names):
        holds = Holds.TRACES
        with suppress(BadFile):
            holds = kind.holds if (kind := kind_of(source)) else holds
        found[holds if holds in (Holds.LABELS, Holds.DIALOGUES) else Holds.TRACES] = source.name
    if Holds.LABELS in found and len(found) > 1:
        told = "; ".join(f"{name} holds {holds}" for holds, name in found.items())
        raise Refused(f"Upload one kind of file at a time: {told}.")
    # LongMemEval's hypotheses are traces that come with their dataset.
    return Holds.TRACES if Holds.TRACES in found else next(iter(found))


def _chosen_kind(source: UserFile, wanted: Holds, options: ReadingOptions) -> Kind | None:
    """Named paths make a file a harness's results. Hypotheses may only have their verdict named."""
    kind = kind_of(source, wanted)
    if not (options.records or options.fields) or source.is_folder():
        return kind
    only_verdict = not options.records and options.fields.keys() == {"judged_correct"}
    return kind if kind and only_verdict and (kind.open or kind is LONGMEMEVAL_DIALOGUES) else None


def _open(
    source: UserFile, kind: Kind | None, wanted: Holds, options: ReadingOptions
) -> InputFile[Any]:
    if kind and kind.open:
        return kind.open(source, kind.name, options)
    if kind and kind.read:
        return InputFile.of(source, kind.name, kind.items(source), read=_reader(kind))
    if wanted is Holds.TRACES:
        try:
            return open_results(source, options)
        except BadFile:
            if not options.fields:
                native.refuse_bare_log(source)
            raise
    if wanted is Holds.LABELS:
        return open_labels(source)
    first_fields(source)  # A damaged file is refused for its damage.
    raise source.bad(
        f"this is not {DATASETS} or the LoCoMo audit's errors.json; traces are imported as "
        "traces (memeval import_traces), and labels as labels (memeval import_labels)"
    )


def _reader(kind: Kind) -> Callable[[Item], Any]:
    usual = CLASSIC if kind is FAILURES else kind
    return partial(_read, usual.holds, usual.name, usual.read)


def _read(holds: Holds, usual: str, read: Any, item: Item) -> Any:
    """Each record is read as what it is. One of no kind is checked against the file's."""
    if (own := _match(item.fields, READERS[holds])) and own.name != usual:
        read = own.read
    found = read(failures.with_blank_response(item))
    return failures.with_failure_noted(found) if isinstance(found, CaseRecord) else found


def _match(fields: Fields, kinds: Iterable[Kind]) -> Kind | None:
    """A harness's result may have a `label` or an `error_type` of its own."""
    matching = (kind for kind in kinds if kind.matches(fields))
    return next((k for k in matching if k.holds is Holds.TRACES or not is_result(fields)), None)
