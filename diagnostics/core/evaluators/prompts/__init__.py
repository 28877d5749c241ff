"""The words that judges are given, one text file each."""

import hashlib
from functools import partial

from diagnostics.core.llm.prompts import prompt_in, templates_in

_EDITION = 2
"""Raise it when code changes what a judge is shown. Edits to the files show in the digest."""


prompt = partial(prompt_in, __name__)


def prompt_version() -> str:
    digest = hashlib.sha256("\0".join(templates_in(__name__).values()).encode()).hexdigest()
    return f"{_EDITION}-{digest[:8]}"
