"""Readers of trace files. Each format has a module, and all of them yield `CaseRecord`."""

from annotations.core.readers.reading import read_traces, trace_feeds

__all__ = ["read_traces", "trace_feeds"]
