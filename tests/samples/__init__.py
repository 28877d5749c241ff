"""Invented trace files, one for each memory system and format."""

from pathlib import Path

from annotations.core.importing.kinds import open_trace_files

FOLDER = Path(__file__).parent
DATASET = FOLDER / "longmemeval_dataset.json"
HYPOTHESES = FOLDER / "longmemeval_hypotheses.jsonl"
RUN = FOLDER / "run_mem0"
TRACE_FILES = sorted(set(FOLDER.glob("*.json*")) - {DATASET, HYPOTHESES, *FOLDER.glob("dataset-*")})
"""The files that can be imported on their own."""


def read_traces(path):
    """The entries of one trace file or run directory."""
    return open_trace_files([path])[0].entries
