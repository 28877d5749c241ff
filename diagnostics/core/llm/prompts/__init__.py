"""The words that answering and summarising models are given, one text file each."""

from functools import cache
from importlib.resources import files
from string import Template


@cache
def _template(name: str) -> Template:
    return Template((files(__name__) / f"{name}.txt").read_text(encoding="utf-8").strip())


def prompt(name: str, /, **values: str) -> str:
    return _template(name).substitute(values)
