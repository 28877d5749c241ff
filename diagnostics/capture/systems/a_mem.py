"""A-mem: a note for each turn, which may link to older notes and rewrite their tags."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any
from unittest.mock import patch

from annotations.core.errors import Refused
from annotations.core.facts.dates import story_time
from annotations.core.importing.traces.memeval.shapes import Note
from annotations.core.trace import Hit, Turn
from diagnostics.capture.adapter import Context, UsualCalls
from diagnostics.capture.library import Held, LibrarySystem, installed
from diagnostics.core.llm.chat import spoken_line

INSTALL = "pip install git+https://github.com/agiresearch/A-mem@ceffb86"


class AMemMemory(LibrarySystem):
    name = "a-mem"
    usual_calls = UsualCalls(per_write=0, per_turn=1, prompt_tokens=1_000)
    runs_alone = True
    """Making one empties the store of every other."""

    def __init__(self, context: Context) -> None:
        settings = {
            "notes": "one a turn and not analysed",
            "embedder": "its own all-MiniLM-L6-v2",
            "evo_threshold": 100,
            "retags": "the latest is recorded",
            "sampling": "the capture's",
        }
        super().__init__(context, installed("agentic-memory", INSTALL), settings)
        self._dates: dict[str, str] = {}

    def ingest(self, turns: Sequence[Turn]) -> None:
        for turn in turns:
            said_at = story_time(turn.timestamp)
            key = self._system.add_note(spoken_line(turn), time=said_at and f"{said_at:%Y%m%d%H%M}")
            self._dates[key] = turn.timestamp
            self.note_changes(map(_held, self._system.memories.values()), [turn])

    def search(self, question: str) -> Sequence[Hit]:
        found = self._system.search_agentic(question, k=self.context.top_k)
        if self._dates and not found:
            raise Refused("A-mem's search failed. It has notes, and returned none.")
        # Its scores are distances, which a trace does not take for similarities.
        return [
            Hit(text=each["content"], memory_id=each["id"], timestamp=self._dates[each["id"]])
            for each in found
        ]

    @cached_property
    def _system(self) -> Any:
        os.environ.update(
            ANONYMIZED_TELEMETRY="False",
            LITELLM_LOCAL_MODEL_COST_MAP="True",
            HF_HUB_DISABLE_TELEMETRY="1",
        )
        from agentic_memory.memory_system import AgenticMemorySystem

        # Its client takes an address in no other way.
        with patch.dict(os.environ, OPENAI_BASE_URL=self.gateway.url):
            return AgenticMemorySystem(llm_backend="openai", api_key=self.gateway.key)


def _held(note: Any) -> Held:
    attributes = Note(note.content, note.keywords, note.tags, note.context).attributes()
    return Held(note.id, note.content, attributes=attributes, links=tuple(map(str, note.links)))
