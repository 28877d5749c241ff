"""What the adapters of other people's libraries share."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from annotations.core.errors import Refused
from annotations.core.recording.snapshots import Snapshots
from annotations.core.trace import Turn
from diagnostics.capture.adapter import Context, MemorySystem
from diagnostics.capture.gateway import Gateway
from diagnostics.capture.model_client import Models
from diagnostics.core.llm.messages import spoken_line

EMBEDDABLE_BYTES = 16_000
"""OpenAI embeds 8,192 tokens, and dense text, such as a table, has a token for every two bytes."""
# The longest opening that ends a sentence or a line, or failing that a word.
_OPENING = re.compile(r".*(?:[.!?]\s|[\n\u3002])|.*\s|.*", re.DOTALL)


class LibrarySystem(MemorySystem):
    """Nothing starts before it is used, since `capture` also makes one just to describe it."""

    def __init__(self, context: Context, version: str, settings: Mapping[str, object]) -> None:
        self.version = version
        self.retrieval = ", ".join(f"{name}={value}" for name, value in settings.items())
        self.context, self.models = context, context.models
        self.snapshots = Snapshots(context.log)
        self.resources = ExitStack()

    @cached_property
    def folder(self) -> Path:
        scratch = TemporaryDirectory(prefix=f"memeval-{self.name}-", ignore_cleanup_errors=True)
        return Path(self.resources.enter_context(scratch))

    @cached_property
    def gateway(self) -> Gateway:
        return self.resources.enter_context(closing(Gateway(self.models)))

    def close(self) -> None:
        self.resources.close()


def installed(distribution: str, install: str, majors: Sequence[str] = ()) -> str:
    """Its version, which must be of one of the `majors` if there are any."""
    try:
        version = metadata.version(distribution)
    except metadata.PackageNotFoundError:
        raise Refused(f"{distribution} is not installed. Install it with: {install}") from None
    if majors and version.partition(".")[0] not in majors:
        known = f"{distribution} {' and '.join(majors)}"
        raise Refused(f"capture runs {known}, not {version}. Install it with: {install}")
    return version


def model_settings(context: Context) -> dict[str, object]:
    if not context.models.embedding_model:
        raise Refused("This system needs an --embedding-model.")
    return {"embedder": context.models.embedding_model, "sampling": "the capture's"}


def embedding_size(models: Models) -> int:
    return len(models.embed(["How long?"])[0])


def utf8_size(text: str) -> int:
    return len(text.encode())


def embed_openings(models: Models, texts: Sequence[str]) -> list[list[float]]:
    """For a system whose usual embedder takes a text of any length."""
    return models.embed([_fitting(text, EMBEDDABLE_BYTES, utf8_size) for text in texts])


def split_turn(turn: Turn, most: int, size: Callable[[str], int] = len) -> Iterator[Turn]:
    """The turn in parts whose spoken lines are no longer than this. Each keeps its id."""
    text = turn.text or ""
    frame = size(spoken_line(turn)) - size(text)
    room = max(most - frame, most // 2)
    while (fitting := _fitting(text, room, size)) != text:
        opening = _OPENING.findall(fitting)[0]
        yield turn.model_copy(update={"text": opening.strip(), "caption": ""})
        text = text[len(opening) :].lstrip()
    yield turn.model_copy(update={"text": text})


def _fitting(text: str, most: int, size: Callable[[str], int]) -> str:
    return text[: bisect_right(range(1, most + 1), most, key=lambda end: size(text[:end]))]
