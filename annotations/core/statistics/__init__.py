"""Intervals and agreement. A statistic is an `Estimate`, or `Undefined` with the reason."""
