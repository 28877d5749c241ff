"""Readers of trace files. Each format has a module, and all of them yield `CaseRecord`."""

from annotations.core.readers.format import Notice
from annotations.core.readers.reading import TraceFile, read_traces

__all__ = ["Notice", "TraceFile", "read_traces"]
