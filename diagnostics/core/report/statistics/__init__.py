"""Scores, failure profiles and corrected shares. docs/statistics.md defines them."""
