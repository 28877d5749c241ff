"""Readers of trace files. Each format has a module, and all of them yield `CaseRecord`."""

from annotations.core.readers.format import Notice, TraceFile
from annotations.core.readers.reading import read_trace_files, read_traces

__all__ = ["Notice", "TraceFile", "read_trace_files", "read_traces"]
