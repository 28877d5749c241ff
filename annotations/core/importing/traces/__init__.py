"""Readers of trace files. Each format has a module, and all of them yield `CaseRecord`."""

from annotations.core.importing.traces.reading import open_trace_files, read_traces

__all__ = ["open_trace_files", "read_traces"]
