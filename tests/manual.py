"""The examples in the docs, for tests to run."""

import re

from tests.real_data import ROOT


def example(page, heading, language):
    """The first block in this language under the heading."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    section = text[re.search(rf"^#+ {re.escape(heading)}$", text, re.MULTILINE).end() :]
    return re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1]
