"""Readers of trace files. Each format has a module, and all of them yield `CaseRecord`."""
