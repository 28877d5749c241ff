"""The words that judges are given, one text file each."""

import hashlib
from functools import cache
from importlib.resources import files
from string import Template

_EDITION = 1
"""Raise it when code changes what a judge is shown. Edits to the files show in the digest."""


@cache
def _templates() -> dict[str, str]:
    return {
        file.name.removesuffix(".txt"): file.read_text(encoding="utf-8").strip()
        for file in sorted(files(__name__).iterdir(), key=lambda file: file.name)
        if file.name.endswith(".txt")
    }


def prompt(name: str, /, **values: str) -> str:
    return Template(_templates()[name]).substitute(values)


def prompt_version() -> str:
    digest = hashlib.sha256("\0".join(_templates().values()).encode()).hexdigest()
    return f"{_EDITION}-{digest[:8]}"
