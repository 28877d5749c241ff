"""Findings laid out once, as tables that pages, text, CSV, LaTeX and charts all draw."""
