"""Findings laid out once, as exhibits that pages, text, CSV, LaTeX and charts all draw."""
