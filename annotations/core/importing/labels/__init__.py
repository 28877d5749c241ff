"""Readers of label files: MemEval's own, and tables as people and spreadsheets save them."""
