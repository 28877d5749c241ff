"""Deleting cases, sets, imports and studies, as steps that are committed at one moment."""
