"""Readers of the files that MemEval's runners write."""
