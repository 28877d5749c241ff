"""Invented trace files, one for each memory system and format."""

from pathlib import Path

FOLDER = Path(__file__).parent
DATASET = FOLDER / "longmemeval_dataset.json"
HYPOTHESES = FOLDER / "longmemeval_hypotheses.jsonl"
RUN = FOLDER / "run_mem0"
TRACE_FILES = sorted(set(FOLDER.glob("*.json*")) - {DATASET, HYPOTHESES})
"""The files that can be imported on their own."""
