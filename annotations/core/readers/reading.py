"""Opening trace files, whatever their format."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from annotations.core.files import Progress, Source
from annotations.core.readers import hypotheses
from annotations.core.readers.dispatch import detect, results
from annotations.core.readers.format import TraceFile
from annotations.core.readers.run_directory import open_run


def read_traces(
    path: Path, *, name: str | None = None, progress: Progress | None = None
) -> TraceFile:
    """Open a trace file or a run directory. `progress` hears how many bytes have been read."""
    return read_trace_files([path], names=[name or str(path)], progress=progress)[0]


def read_trace_files(
    paths: Sequence[Path], *, names: Sequence[str] | None = None, progress: Progress | None = None
) -> list[TraceFile]:
    """Open the files of one import, refusing it before any is read if one is of no use.

    A LongMemEval dataset among them supplies the questions to the hypotheses, and is not itself
    returned. Read in order, the files count `progress` up to the sum of their sizes.
    """
    shown = names or [str(path) for path in paths]
    sources = [Source(path, name, progress) for path, name in zip(paths, shown, strict=True)]
    detected = [(source, None if source.is_folder() else detect(source)) for source in sources]
    datasets = [s for s, found in detected if found and found.format is hypotheses.DATASET]
    if datasets and not any(f and f.format is hypotheses.HYPOTHESES for _, f in detected):
        raise datasets[0].bad(hypotheses.NO_HYPOTHESES)
    files: list[TraceFile] = []
    for given, found in detected:
        source = given.after(sum(file.size for file in files))
        if found is None:
            files.append(open_run(source))
        elif found.format is hypotheses.HYPOTHESES:
            files.append(hypotheses.with_datasets(source, datasets))
        elif found.format is not hypotheses.DATASET:
            read = partial(results, source, found)
            files.append(TraceFile(source.name, found.format.name, source.size(), read))
    return files
