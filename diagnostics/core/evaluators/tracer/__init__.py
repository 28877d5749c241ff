"""The evaluator that needs no model: it looks for the reference answer's facts at each stage."""

from diagnostics.core.evaluators.tracer.verdict import survival_in, trace_fault

__all__ = ["VERSION", "survival_in", "trace_fault"]

VERSION = "3"
"""Stored with each run. Raise it when a change to the rules can change a verdict.

Stored fact survival is then worked out again.
"""
