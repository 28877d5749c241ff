"""The words that answering and summarising models are given, one text file each."""

from functools import cache, partial
from importlib.resources import files
from string import Template


@cache
def templates_in(package: str) -> dict[str, str]:
    return {
        file.name.removesuffix(".txt"): file.read_text(encoding="utf-8").strip()
        for file in sorted(files(package).iterdir(), key=lambda file: file.name)
        if file.name.endswith(".txt")
    }


def prompt_in(package: str, name: str, /, **values: str) -> str:
    return Template(templates_in(package)[name]).substitute(values)


prompt = partial(prompt_in, __name__)
