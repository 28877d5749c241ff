"""Readers of label files: MemEval's own, and tables as people and spreadsheets save them."""

from annotations.core.labels.reading import holds_labels, label_feeds
from annotations.core.labels.rows import LabelRow

__all__ = ["LabelRow", "holds_labels", "label_feeds"]
