"""Graphiti on an embedded Kuzu graph, with an episode for each turn."""

import asyncio
import os
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

from annotations.core.facts.dates import story_time
from annotations.core.trace import Hit, Turn
from annotations.recorder import graphiti_hits
from diagnostics.capture.adapter import Context, UsualCalls
from diagnostics.capture.library import LibrarySystem, held_fact, installed, model_settings
from diagnostics.core.llm.chat import spoken_line

INSTALL = "pip install graphiti-core==0.31.2 kuzu==0.11.3 httpx"


class GraphitiMemory(LibrarySystem):
    name = "graphiti"
    usual_calls = UsualCalls(per_write=0, per_turn=4, prompt_tokens=2_000)

    def __init__(self, context: Context) -> None:
        installed("httpx", INSTALL)
        settings = {
            "database": f"kuzu {installed('kuzu', INSTALL)}",
            "episodes": "one a turn",
            "search": "facts by words and vectors with the invalidated ones",
            "least_cosine": "0.2 as on Neo4j",
            **model_settings(context),
        }
        super().__init__(context, installed("graphiti-core", INSTALL), settings)
        self._runner = asyncio.Runner()

    def ingest(self, turns: Sequence[Turn]) -> None:
        for turn in turns:
            said_at = story_time(turn.timestamp) or datetime.now(UTC)
            added = self._runner.run(
                self._graph.add_episode(turn.id, spoken_line(turn), "conversation", said_at)
            )
            self.note_changes([*self.held.values(), *map(held_fact, added.edges)], [turn])

    def search(self, question: str) -> Sequence[Hit]:
        graph = self._graph
        from graphiti_core.search.search_config_recipes import EDGE_HYBRID_SEARCH_RRF

        # `search` would set the limit on the recipe itself, which ingestion uses too.
        recipe = EDGE_HYBRID_SEARCH_RRF.model_copy(update={"limit": self.context.top_k})
        return graphiti_hits(self._runner.run(graph.search_(question, recipe)).edges)

    @cached_property
    def _graph(self) -> Any:
        os.environ["GRAPHITI_TELEMETRY_ENABLED"] = "false"
        from graphiti_core import Graphiti
        from graphiti_core.cross_encoder import OpenAIRerankerClient
        from graphiti_core.driver.driver import GraphProvider
        from graphiti_core.driver.kuzu_driver import KuzuDriver
        from graphiti_core.embedder import OpenAIEmbedder, OpenAIEmbedderConfig
        from graphiti_core.graph_queries import get_fulltext_indices
        from graphiti_core.llm_client import LLMConfig
        from graphiti_core.llm_client.openai_generic_client import OpenAIGenericClient

        driver = KuzuDriver()
        self.resources.callback(driver.db.close)
        # It closes first, so that no query which a failure left running outlives the database.
        self.resources.enter_context(self._runner)
        vars(driver)["execute_query"] = partial(_with_cosine_threshold, driver.execute_query)
        # The driver's own index builder does nothing.
        for statement in get_fulltext_indices(GraphProvider.KUZU):
            self._runner.run(driver.execute_query(statement))
        chat = LLMConfig(self.gateway.key, self.models.chat_model, self.gateway.url)
        vectors = OpenAIEmbedderConfig(
            embedding_model=self.models.embedding_model,
            embedding_dim=self.embedding_size(),
            api_key=self.gateway.key,
            base_url=self.gateway.url,
        )
        return Graphiti(
            graph_driver=driver,
            llm_client=OpenAIGenericClient(chat),
            embedder=OpenAIEmbedder(vectors),
            cross_encoder=OpenAIRerankerClient(chat),
        )


def _with_cosine_threshold(execute: Callable[..., Any], query: str, /, **parameters: Any) -> Any:
    """Graphiti's thresholds are meant for (1 + cosine) / 2, and Kuzu gives the cosine itself."""
    if "min_score" in parameters:
        parameters["min_score"] = 2 * parameters["min_score"] - 1
    return execute(query, **parameters)
