"""The datasets behind traces: their dialogues, each question's evidence, and doubts about it."""

from annotations.core.importing.dialogues.entries import (
    DatasetEntry,
    DatasetSample,
    Doubt,
)
from annotations.core.importing.dialogues.reading import open_dialogue_files

__all__ = ["DatasetEntry", "DatasetSample", "Doubt", "open_dialogue_files"]
