"""LangMem's memory manager, on LangGraph's store in memory."""

import os
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from annotations.core.trace import Hit, Turn
from diagnostics.capture.adapter import Context, UsualCalls
from diagnostics.capture.library import Held, LibrarySystem, installed, model_settings
from diagnostics.core.llm.chat import dated_message

INSTALL = "pip install langmem==0.0.30 orjson"
NAMESPACE = ("memories",)


class LangMemMemory(LibrarySystem):
    name = "langmem"
    usual_calls = UsualCalls(prompt_tokens=1_500)

    def __init__(self, context: Context) -> None:
        installed("orjson", INSTALL)
        settings = {"enable_deletes": True, "query_limit": "5 found by the last message"}
        super().__init__(context, installed("langmem", INSTALL), settings | model_settings(context))
        os.environ.update(
            LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", LANGSMITH_TRACING_V2="false"
        )

    def ingest(self, turns: Sequence[Turn]) -> None:
        self._manager.invoke({"messages": list(map(dated_message, turns))})
        # The manager reports no deletions.
        items = self._store.search(NAMESPACE, limit=sys.maxsize)
        self.note_changes((Held(item.key, _text(item)) for item in items), turns)

    def search(self, question: str) -> Sequence[Hit]:
        found = self._store.search(NAMESPACE, query=question, limit=self.context.top_k)
        return [Hit(text=_text(item), memory_id=item.key, score=item.score) for item in found]

    @cached_property
    def _store(self) -> Any:
        from langgraph.store.memory import InMemoryStore

        return InMemoryStore(index={"dims": self.embedding_size(), "embed": self.embed_openings})

    @cached_property
    def _manager(self) -> Any:
        from langchain_openai import ChatOpenAI
        from langmem import create_memory_store_manager

        model = ChatOpenAI(
            model=self.models.chat_model,
            base_url=self.gateway.url,
            api_key=self.gateway.key,
            use_responses_api=False,
        )
        return create_memory_store_manager(
            model, namespace=NAMESPACE, store=self._store, enable_deletes=True
        )


def _text(item: Any) -> str:
    content = item.value["content"]
    return str(content.get("content", content) if isinstance(content, dict) else content)
