"""Opening trace files, whatever their format."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from annotations.core.importing.files import Progress, Source
from annotations.core.importing.inputs import InputFile
from annotations.core.importing.traces import hypotheses
from annotations.core.importing.traces.dispatch import Detected, detect, read_records
from annotations.core.importing.traces.format import Result
from annotations.core.importing.traces.results.options import ReadingOptions
from annotations.core.importing.traces.results.reading import open_results
from annotations.core.importing.traces.run_directory import open_run
from annotations.core.records import CaseRecord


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
    sources = [Source(path, name, progress) for path, name in zip(paths, shown, strict=True)]
    options = options or ReadingOptions()
    detected = [(each, None if each.is_folder() else _detect(each, options)) for each in sources]
    datasets = [s for s, found in detected if found and found.format is hypotheses.DATASET]
    if datasets and not any(f and f.format is hypotheses.HYPOTHESES for _, f in detected):
        raise datasets[0].bad(hypotheses.NO_HYPOTHESES)
    given_apart = [Source(options.dialogues, str(options.dialogues))] if options.dialogues else []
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


def _detect(source: Source, options: ReadingOptions) -> Detected | None:
    """Named paths make a file a harness's results. Hypotheses may only have their verdict named."""
    if options.records or options.fields.keys() - {"judged_correct"}:
        return None
    found = detect(source)
    return found if not options.fields or (found and found.format in hypotheses.FORMATS) else None
