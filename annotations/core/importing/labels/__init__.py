"""Readers of label files: MemEval's own, and tables as people and spreadsheets save them."""

from annotations.core.importing.labels.reading import holds_labels, open_label_files
from annotations.core.importing.labels.rows import LabelRow

__all__ = ["LabelRow", "holds_labels", "open_label_files"]
