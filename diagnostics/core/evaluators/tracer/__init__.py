"""The evaluator that needs no model: it looks for the reference answer's facts at each stage."""

from diagnostics.core.evaluators.tracer.verdict import trace_fault

__all__ = ["VERSION", "trace_fault"]

VERSION = "1"
"""Stored with each run. Raise it when a change to the rules can change a verdict."""
