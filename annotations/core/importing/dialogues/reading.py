"""Opening dataset files, whatever their format."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from annotations.core.errors import BadFile
from annotations.core.importing.dialogues import locomo, longmemeval
from annotations.core.importing.dialogues.entries import DatasetEntry
from annotations.core.importing.files import Item, Progress, Source, json_items
from annotations.core.importing.inputs import InputFile, Notice, sources_at
from annotations.core.importing.traces.other_kinds import is_result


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


def dataset_of(source: Source) -> Dataset | None:
    first = next(json_items(source.quietly()), None)
    if isinstance(first, BadFile):
        raise first
    fields = first.value.keys() if first and isinstance(first.value, dict) else set()
    if is_result(fields):
        return None
    return next((dataset for dataset in DATASETS if dataset.fields <= fields), None)


def _entries(source: Source, dataset: Dataset) -> Iterator[DatasetEntry | BadFile | Notice]:
    for item in json_items(source):
        try:
            yield from [item] if isinstance(item, BadFile) else dataset.read(item)
        except BadFile as error:
            yield error
