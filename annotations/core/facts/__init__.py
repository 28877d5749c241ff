"""Follows a reference answer's facts through a trace, by their words, numbers and dates."""
