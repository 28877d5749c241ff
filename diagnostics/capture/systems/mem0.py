"""The mem0 library, version 2, with its own prompts and search and a store held in memory."""

import logging
import os
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any

from annotations.core.errors import Refused
from annotations.core.trace import Hit, Turn
from diagnostics.capture.adapter import Context, MemorySystem
from diagnostics.capture.model_client import Models
from diagnostics.core.llm.messages import turn_message
from diagnostics.core.llm.prompts import prompt

USER = "user"
THRESHOLD = 0.1
DATE = "said_at"
SIDE = "attributed_to"
INSTALL = "Install it from a clone, with: pip install '.[mem0]'"
# mem0 searches differently when it finds these installed.
BOOSTS = {"keyword_search": "fastembed", "entity_boost": "spacy"}


class Mem0Memory(MemorySystem):
    name = "mem0"

    def __init__(self, context: Context) -> None:
        self.version = _installed_version()
        if not context.models.embedding_model:
            raise Refused("mem0 needs an --embedding-model.")
        settings = {
            "top_k": context.top_k,
            "threshold": THRESHOLD,
            "embedder": context.models.embedding_model,
            **{name: "on" if find_spec(module) else "off" for name, module in BOOSTS.items()},
        }
        self.retrieval = ", ".join(f"{name}={value}" for name, value in settings.items())
        self._context = context
        self._memory: Any = None

    def ingest(self, turns: Sequence[Turn]) -> None:
        # mem0 refuses `timestamp=`, and tells its model that the dialogue took place today.
        date = turns[0].timestamp
        dating = {"metadata": {DATE: date}, "prompt": prompt("mem0_date", date=date)}
        self._memory = self._memory or _empty_memory(self._context.models)
        added = self._memory.add(
            [turn_message(turn) for turn in turns], user_id=USER, **(dating if date else {})
        )
        # Since 2.0, `add` never updates or deletes.
        for event in added["results"]:
            side = self._memory.get(event["id"]).get(SIDE)
            attributes = {SIDE: side} if side else None
            self._context.log.add(event["id"], event["memory"], attributes=attributes)

    def search(self, question: str) -> Sequence[Hit]:
        if self._memory is None:
            return []
        found = self._memory.search(
            question, filters={"user_id": USER}, top_k=self._context.top_k, threshold=THRESHOLD
        )
        return [
            Hit(
                text=row["memory"],
                memory_id=row["id"],
                score=row["score"],
                timestamp=(row.get("metadata") or {}).get(DATE, ""),
            )
            for row in found["results"]
        ]

    def close(self) -> None:
        if self._memory is not None:
            self._memory.vector_store.client.close()
            self._memory.close()


class _Client:
    """Stands where mem0's own clients do, which take keys and addresses from the environment."""

    def __init__(self, models: Models) -> None:
        self._models = models

    def generate_response(
        self, messages: Sequence[Mapping[str, str]], response_format: object = None
    ) -> str:
        return self._models.chat(messages, json=response_format is not None)

    def embed(self, text: str, memory_action: str = "") -> list[float]:
        return self.embed_batch([text])[0]

    def embed_batch(self, texts: Sequence[str], memory_action: str = "") -> list[list[float]]:
        return self._models.embed([text.replace("\n", " ") for text in texts])


class _Once(logging.Filter):
    """mem0 warns of missing keyword search for each new store, and so for each dialogue."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        new = record.getMessage() not in self._said
        self._said.add(record.getMessage())
        return new


logging.getLogger("mem0.vector_stores.qdrant").addFilter(_Once())


def _installed_version() -> str:
    try:
        version = metadata.version("mem0ai")
    except metadata.PackageNotFoundError:
        raise Refused(f"mem0 is not installed. {INSTALL}") from None
    if not version.startswith("2."):
        raise Refused(f"capture runs mem0 2, and {version} is installed. {INSTALL}")
    return version


@cache
def _scratch_folder() -> TemporaryDirectory[str]:
    """It lasts as long as the process. mem0 would otherwise write to the user's home folder."""
    return TemporaryDirectory(prefix="memeval-mem0-", ignore_cleanup_errors=True)


def _empty_memory(models: Models) -> Any:
    # mem0 reads both as it is imported.
    os.environ["MEM0_TELEMETRY"] = "False"
    os.environ.setdefault("MEM0_DIR", _scratch_folder().name)
    from mem0 import Memory

    client = _Client(models)
    replaced = {"provider": "openai", "config": {"api_key": "unused"}}
    store = {"path": ":memory:", "embedding_model_dims": len(client.embed("How long?"))}
    memory = Memory.from_config(
        {
            "llm": replaced,
            "embedder": replaced,
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": ":memory:",
        }
    )
    memory.llm = memory.embedding_model = client
    return memory
