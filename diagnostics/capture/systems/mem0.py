"""The mem0 library, version 1 or 2, with its own prompts and search and a store held in memory."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any

from annotations.core.importing.traces.mem0 import DATE, dated
from annotations.core.trace import Hit, Turn
from annotations.recorder import mem0_hits, note_mem0_add
from diagnostics.capture import library
from diagnostics.capture.adapter import Context, Models, UsualCalls
from diagnostics.capture.library import EMBEDDABLE_BYTES, split_turn, utf8_size
from diagnostics.core.llm.chat import dated_message, spoken_line, turn_message
from diagnostics.core.llm.prompts import prompt

USER = "user"
THRESHOLD = 0.1
ROLE_BYTES = len("assistant: \n")
INSTALL = "pip install 'mem0ai>=2.2,<3' (the extra [mem0]), or: pip install mem0ai==1.0.11"
# mem0 searches differently when it finds these installed.
BOOSTS = {"keyword_search": "fastembed", "entity_boost": "spacy"}


class Mem0Memory(library.LibrarySystem):
    name = "mem0"

    def __init__(self, context: Context) -> None:
        version = library.installed("mem0ai", INSTALL, majors=("1", "2"))
        self._updates = version.startswith("1.")
        models = library.model_settings(context)
        if self._updates:
            self.usual_calls = UsualCalls(2, prompt_tokens=1_500)
            settings = {"dates": "in the messages", **models}
        else:
            self.usual_calls = UsualCalls(prompt_tokens=8_000)
            settings = {
                "threshold": THRESHOLD,
                "embedder": models["embedder"],
                **{name: "on" if find_spec(module) else "off" for name, module in BOOSTS.items()},
                "long_writes": f"split at {EMBEDDABLE_BYTES} bytes",
            }
        super().__init__(context, version, settings)

    def ingest(self, turns: Sequence[Turn]) -> None:
        if self._updates:
            added = self._memory.add(list(map(dated_message, turns)), user_id=USER)
            note_mem0_add(self.log, added)
            return
        for part in _embeddable_parts(turns):
            with self.log.narrowed(part):
                self._add(part)

    def _add(self, turns: Sequence[Turn]) -> None:
        # mem0 2 refuses `timestamp=`, and tells its model that the dialogue took place today.
        date = turns[0].timestamp
        dating = {"metadata": {DATE: date}, "prompt": prompt("mem0_date", date=date)}
        added = self._memory.add(
            [turn_message(turn) for turn in turns], user_id=USER, **(dating if date else {})
        )
        # Only the stored memory says which side it is attributed to.
        stored = [event | self._memory.get(event["id"]) for event in added["results"]]
        note_mem0_add(self.log, stored)

    def search(self, question: str) -> Sequence[Hit]:
        most = self.context.top_k
        if self._updates:
            found = self._memory.search(question, user_id=USER, limit=most)
        else:
            found = self._memory.search(
                question, filters={"user_id": USER}, top_k=most, threshold=THRESHOLD
            )
        return [dated(hit, self.log.memory(hit.memory_id)) for hit in mem0_hits(found)]

    @cached_property
    def _memory(self) -> Any:
        # mem0 reads both as it is imported.
        os.environ["MEM0_TELEMETRY"] = "False"
        os.environ.setdefault("MEM0_DIR", _scratch_folder().name)
        # It would warn of missing keyword search for each dialogue. The setup records that.
        logging.getLogger("mem0.vector_stores.qdrant").setLevel(logging.ERROR)
        from mem0 import Memory

        replaced = {"provider": "openai", "config": {"api_key": "unused"}}
        store = {"path": ":memory:", "embedding_model_dims": self.embedding_size()}
        config = {
            "llm": replaced,
            "embedder": replaced,
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": ":memory:",
        }
        memory = Memory.from_config(config)
        memory.llm = memory.embedding_model = _Client(self.models)
        self.resources.callback(memory.db.close)
        self.resources.callback(memory.vector_store.client.close)
        return memory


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


def _embeddable_parts(turns: Sequence[Turn]) -> Iterator[list[Turn]]:
    """mem0 2 embeds a whole write as one text, with a role before each message."""
    part, size = list[Turn](), 0
    for turn in turns:
        for piece in split_turn(turn, EMBEDDABLE_BYTES - ROLE_BYTES, utf8_size):
            length = utf8_size(spoken_line(piece)) + ROLE_BYTES
            if part and size + length > EMBEDDABLE_BYTES:
                yield part
                part, size = [], 0
            part.append(piece)
            size += length
    yield part


@cache
def _scratch_folder() -> TemporaryDirectory[str]:
    """It lasts as long as the process. mem0 would otherwise write to the user's home folder."""
    return TemporaryDirectory(prefix="memeval-mem0-", ignore_cleanup_errors=True)
