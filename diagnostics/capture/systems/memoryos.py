"""MemoryOS: pairs of turns, their sessions' summaries, knowledge and a profile."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cached_property
from io import StringIO
from types import ModuleType
from typing import Any

from annotations.core.importing.dialogues.entries import digest
from annotations.core.trace import Hit, Speaking, Turn
from diagnostics.capture.adapter import Context, UsualCalls
from diagnostics.capture.library import Held, LibrarySystem, installed, model_settings
from diagnostics.core.llm.chat import turn_message

INSTALL = "pip install faiss-cpu && pip install --no-deps memoryos-pro==0.1.0"
USER = "user"
PAGES, PROFILE = "pages", "profile"
SHORT_TERM_CAPACITY = 10


class MemoryOSMemory(LibrarySystem):
    name = "memoryos"
    usual_calls = UsualCalls(per_write=0, per_turn=3, per_search=1, prompt_tokens=400)
    runs_alone = True
    searches_deeper = False  # A search raises its visit counts.

    def __init__(self, context: Context) -> None:
        settings = {
            "short_term_capacity": SHORT_TERM_CAPACITY,
            "unanswered_turns": "dropped by the system",
            "always_shown": "short-term memory and the profile",
            **model_settings(context),
        }
        super().__init__(context, installed("memoryos-pro", INSTALL), settings)
        self._sources: dict[str, Sequence[Turn]] = {}
        self._analysed: set[tuple[str, int]] = set()

    def ingest(self, turns: Sequence[Turn]) -> None:
        for asking, answering in _pairs(turns):
            pair = {
                "user_input": _words(asking),
                "agent_response": _words(answering),
                "timestamp": turns[0].timestamp or "undated",
            }
            self._sources[_page(pair).id] = [each for each in (asking, answering) if each]
            with redirect_stdout(StringIO()):
                self._system.add_memory(**pair)
            # What it drops, it drops for want of room or of an answer, whatever this pair says.
            self.note_changes(self._held(), read=())

    def search(self, question: str) -> Sequence[Hit]:
        """All that its own answering prompt would hold."""
        with redirect_stdout(StringIO()):
            found = self._system.retriever.retrieve_context(question, USER)
        pages = [*found["retrieved_pages"], *self._system.short_term_memory.get_all()]
        dates = {_page(each).id: each["timestamp"] for each in pages}
        knowledge = (
            _knowledge(each, side)
            for side in ("user", "assistant")
            for each in found[f"retrieved_{side}_knowledge"]
        )
        held = {each.id: each for each in (*map(_page, pages), *knowledge, *self._profile())}
        return [
            Hit(text=each.text, store=each.store, memory_id=key, timestamp=dates.get(key, ""))
            for key, each in held.items()
        ]

    def _held(self) -> Iterator[Held]:
        system, analysed = self._system, list[Turn]()
        for held in map(_page, system.short_term_memory.get_all()):
            yield replace(held, source=self._sources[held.id])
        for key, session in system.mid_term_memory.sessions.items():
            turns: list[Turn] = []
            # Each of a page's themes has a copy of it, which is analysed with that session.
            for place, page in enumerate(session["details"]):
                yield (held := _page(page))
                turns += self._sources[held.id]
                if page.get("analyzed") and (key, place) not in self._analysed:
                    self._analysed.add((key, place))
                    analysed += self._sources[held.id]
            yield Held(key, session["summary"], "summaries", source=turns)
        of_user = system.user_long_term_memory.get_user_knowledge()
        of_assistant = system.assistant_long_term_memory.get_assistant_knowledge()
        long_term = [
            *(_knowledge(each, "user") for each in of_user),
            *(_knowledge(each, "assistant") for each in of_assistant),
            *self._profile(),
        ]
        copies = Counter(each.id for each in long_term)
        yield from (replace(each, source=analysed, mentions=copies[each.id]) for each in long_term)

    def _profile(self) -> list[Held]:
        text = self._system.user_long_term_memory.get_raw_user_profile(USER)
        return [Held(PROFILE, text, PROFILE)] if text and text.lower() != "none" else []

    @cached_property
    def _system(self) -> Any:
        _Encoder.system = self
        # It would otherwise need PyTorch, and download a model of its own choosing.
        stand_in = ModuleType("sentence_transformers")
        vars(stand_in)["SentenceTransformer"] = _Encoder
        sys.modules[stand_in.__name__] = stand_in
        from memoryos import Memoryos

        return Memoryos(
            USER,
            self.gateway.key,
            str(self.folder),
            openai_base_url=self.gateway.url,
            short_term_capacity=SHORT_TERM_CAPACITY,
            retrieval_queue_capacity=self.context.top_k,
        )


class _Encoder:
    """MemoryOS keeps one for the whole process, so it asks the models of the dialogue at hand."""

    system: LibrarySystem

    def __init__(self, name: str) -> None:
        pass

    def encode(self, texts: Sequence[str], convert_to_numpy: bool = True) -> Any:
        import numpy

        return numpy.array(self.system.embed_openings(texts), dtype="float32")


def _pairs(turns: Sequence[Turn]) -> Iterator[tuple[Turn | None, Turn | None]]:
    """Each turn with the other side's answer, where one follows."""
    waiting = None
    for turn in turns:
        if waiting and (waiting.speaker, waiting.role) == (turn.speaker, turn.role):
            yield waiting, None
            waiting = None
        if waiting or turn.role is Speaking.ASSISTANT:
            yield waiting, turn
            waiting = None
        else:
            waiting = turn
    if waiting:
        yield waiting, None


def _words(turn: Turn | None) -> str:
    return str(turn_message(turn)["content"]) if turn else ""


def _page(pair: Mapping[str, Any]) -> Held:
    """A pair is one memory, in short-term memory and later as a page."""
    text = "\n".join(filter(None, (pair["user_input"], pair["agent_response"])))
    return Held(f"page-{digest(pair['timestamp'] + text)[:12]}", text, PAGES)


def _knowledge(entry: Mapping[str, Any], side: str) -> Held:
    return Held(
        f"{side}-{digest(entry['knowledge'])[:12]}", entry["knowledge"], f"{side} knowledge"
    )
