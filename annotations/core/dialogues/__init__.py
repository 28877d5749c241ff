"""The datasets behind traces: their dialogues, each question's evidence, and doubts about it."""

from annotations.core.dialogues.entries import DatasetEntry, DatasetSample, Doubt, question_key
from annotations.core.dialogues.reading import dialogue_feeds

__all__ = ["DatasetEntry", "DatasetSample", "Doubt", "dialogue_feeds", "question_key"]
