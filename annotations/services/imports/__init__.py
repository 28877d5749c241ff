"""Bringing traces, labels and dialogues into a study. Each import is all or nothing."""
