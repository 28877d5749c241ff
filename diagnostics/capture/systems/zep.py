"""Zep's hosted service, through version 3 or 4 of its library. Its models run at Zep."""

import os
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any
from uuid import uuid4

from annotations.core.errors import Refused
from annotations.core.facts.dates import story_time
from annotations.core.recording.graphiti import graphiti_hits, held_fact
from annotations.core.trace import Hit, Turn
from diagnostics.capture.adapter import Context, UsualCalls
from diagnostics.capture.library import LibrarySystem, installed
from diagnostics.core.llm.messages import spoken_line

INSTALL = "pip install 'zep-cloud>=3.30,<5'"
DEADLINE_SECONDS = 600
POLL_SECONDS = 1.0
PAGE = 500
MOST_HITS = 50
LONGEST_QUERY = 400


class ZepMemory(LibrarySystem):
    name = "zep"
    usual_calls = UsualCalls(per_write=0)

    def __init__(self, context: Context) -> None:
        settings = {
            "top_k": context.top_k,
            "episodes": "one a turn",
            "search": "facts",
            "writer": "Zep's own",
        }
        super().__init__(context, installed("zep-cloud", INSTALL), settings)
        if self.version[0] not in _GRAPHS:
            raise Refused(
                f"capture runs zep-cloud 3 and 4, not {self.version}. Install it with: {INSTALL}"
            )
        if not os.environ.get("ZEP_API_KEY"):
            raise Refused("Zep needs its key in ZEP_API_KEY.")
        if context.top_k > MOST_HITS:
            raise Refused(f"Zep returns at most {MOST_HITS} facts. Lower --top-k.")

    def ingest(self, turns: Sequence[Turn]) -> None:
        for turn in turns:
            said_at = story_time(turn.timestamp)
            self._await(
                self._graph.add(spoken_line(turn), said_at.isoformat() if said_at else None)
            )
            self.snapshots.note(map(held_fact, self._graph.edges()), [turn])

    def search(self, question: str) -> Sequence[Hit]:
        return graphiti_hits(self._graph.search(question[-LONGEST_QUERY:], self.context.top_k))

    def _await(self, episode: str) -> None:
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not self._graph.is_processed(episode):
            self.context.models.check()
            if time.monotonic() > deadline:
                raise Refused(f"Zep has not processed an episode in {DEADLINE_SECONDS} seconds.")
            time.sleep(POLL_SECONDS)
        self.context.models.check()

    @cached_property
    def _graph(self) -> "_Graph3 | _Graph4":
        from zep_cloud import Zep

        kind = _GRAPHS[self.version[0]]
        address = os.environ.get("ZEP_API_URL")
        api = Zep(api_key=os.environ["ZEP_API_KEY"], base_url=address and address + kind.path).graph
        graph = kind(api)
        self.resources.callback(api.delete, graph.id)
        return graph


class _Graph3:
    path = "/api/v2"

    def __init__(self, api: Any) -> None:
        self._api, self.id = api, f"memeval-{uuid4().hex}"
        api.create(graph_id=self.id)

    def add(self, text: str, said_at: str | None) -> str:
        return str(
            self._api.add(graph_id=self.id, data=text, type="message", created_at=said_at).uuid_
        )

    def is_processed(self, episode: str) -> bool:
        return bool(self._api.episode.get(episode).processed)

    def edges(self) -> Iterator[object]:
        after: dict[str, str] = {}
        while page := self._api.edge.get_by_graph_id(self.id, limit=PAGE, **after):
            yield from page
            after = {"uuid_cursor": page[-1].uuid_}

    def search(self, query: str, most: int) -> list[object]:
        return list(self._api.search(graph_id=self.id, query=query, limit=most).edges or ())


class _Graph4:
    path = "/api/v4"

    def __init__(self, api: Any) -> None:
        self._api, self.id = api, api.create().uuid_

    def add(self, text: str, said_at: str | None) -> str:
        added = self._api.episode.add(self.id, data=text, type="message", reference_time=said_at)
        return str(added.episode.uuid_)

    def is_processed(self, episode: str) -> bool:
        return bool(self._api.episode.get(self.id, episode).processed)

    def edges(self) -> Iterator[object]:
        yield from self._api.edge.list(self.id)

    def search(self, query: str, most: int) -> list[object]:
        return list(self._api.search_edges(self.id, query=query, page_size=most).items or ())[:most]


_GRAPHS: dict[str, type[_Graph3 | _Graph4]] = {"3": _Graph3, "4": _Graph4}
