"""What the adapters of other people's libraries share."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import cached_property
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from annotations.core.errors import Refused
from annotations.core.recording.snapshots import Snapshots
from diagnostics.capture.adapter import Context, MemorySystem
from diagnostics.capture.gateway import Gateway


class LibrarySystem(MemorySystem):
    """Nothing starts before it is used, since `capture` also makes one just to describe it."""

    def __init__(self, context: Context, version: str, settings: Mapping[str, object]) -> None:
        self.version = version
        self.retrieval = ", ".join(f"{name}={value}" for name, value in settings.items())
        self.context = context
        self.snapshots = Snapshots(context.log)
        self.resources = ExitStack()

    @cached_property
    def folder(self) -> Path:
        scratch = TemporaryDirectory(prefix=f"memeval-{self.name}-", ignore_cleanup_errors=True)
        return Path(self.resources.enter_context(scratch))

    @cached_property
    def gateway(self) -> Gateway:
        return self.resources.enter_context(closing(Gateway(self.context.models)))

    def close(self) -> None:
        self.resources.close()


def installed(distribution: str, install: str) -> str:
    """Its version."""
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        raise Refused(f"{distribution} is not installed. Install it with: {install}") from None


def model_settings(context: Context) -> dict[str, object]:
    if not context.models.embedding_model:
        raise Refused("This system needs an --embedding-model.")
    return {"embedder": context.models.embedding_model, "sampling": "the capture's"}
