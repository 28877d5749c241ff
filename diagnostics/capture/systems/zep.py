"""Zep's hosted service, through version 3 or 4 of its library. Its models run at Zep."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, TypeVar
from uuid import uuid4

from annotations.core.errors import Refused
from annotations.core.facts.dates import story_time
from annotations.core.trace import Hit, Turn
from annotations.recorder import graphiti_hits
from diagnostics.capture.adapter import Context, Models, UsualCalls
from diagnostics.capture.library import Held, LibrarySystem, held_fact, installed, split_turn
from diagnostics.core.llm.chat import spoken_line
from diagnostics.core.llm.failures import CallFailed, Remedy, StopSignal, classify_error
from diagnostics.core.llm.providers import Provider

INSTALL = "pip install 'zep-cloud>=3.30,<5'"
DEADLINE_SECONDS = 600
POLL_SECONDS = 1.0
MOST_HITS = 50
LONGEST_QUERY = 400
LONGEST_EPISODE = 10_000
AWAITED_FACTS = 20

T = TypeVar("T")
logger = logging.getLogger(__name__)


class ZepMemory(LibrarySystem):
    name = "zep"
    usual_calls = UsualCalls(per_write=0)
    own_bill = "Zep bills for its own work, which neither the estimate nor the cap covers."
    searches_deeper = True

    def __init__(self, context: Context) -> None:
        settings = {
            "episodes": f"one a turn and split at {LONGEST_EPISODE} characters",
            "search": "facts",
            "writer": "Zep's own",
        }
        super().__init__(context, installed("zep-cloud", INSTALL, list(_GRAPHS)), settings)
        if not os.environ.get("ZEP_API_KEY"):
            raise Refused("Zep needs its key in ZEP_API_KEY.")
        if context.top_k > MOST_HITS:
            raise Refused(f"Zep returns at most {MOST_HITS} facts. Lower --top-k.")
        self._newest = deque[str](maxlen=AWAITED_FACTS)

    def ingest(self, turns: Sequence[Turn]) -> None:
        graph = self._graph
        for turn in turns:
            said_at = story_time(turn.timestamp)
            date = said_at.isoformat() if said_at else None
            for part in split_turn(turn, LONGEST_EPISODE):
                episode = self._call(graph.add, spoken_line(part), date, str(uuid4()))
                self._await("processed an episode", partial(graph.is_processed, episode))
            facts = list(map(held_fact, graph.edges(self._call)))
            self._newest.extend(fact.id for fact in facts if fact.id not in self.held)
            self.note_changes(facts, [turn])

    def search(self, question: str) -> Sequence[Hit]:
        # Facts reach Zep's search index some seconds after their episode is processed.
        while self._newest:
            fact = self.held.get(self._newest.pop())
            if fact and not fact.invalidated:
                self._await("made its last facts searchable", partial(self._finds, fact))
        query, most = question[-LONGEST_QUERY:], min(self.context.top_k, MOST_HITS)
        return graphiti_hits(self._call(self._graph.search, query, most))

    def _finds(self, fact: Held) -> bool:
        found = self._graph.search(fact.text[:LONGEST_QUERY], MOST_HITS)
        return any(held_fact(edge).id == fact.id for edge in found)

    def _await(self, what: str, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not self._call(is_done):
            if time.monotonic() > deadline:
                raise CallFailed(Remedy.RETRY, f"Zep has not {what} in {DEADLINE_SECONDS} seconds.")
            time.sleep(POLL_SECONDS)

    def _call(self, method: Callable[..., T], *arguments: Any) -> T:
        return self.models.with_retries(partial(_attempt, method, *arguments))

    @cached_property
    def _graph(self) -> "_Graph3 | _Graph4":
        from zep_cloud import Zep

        kind = _GRAPHS[self.version[0]]
        address = os.environ.get("ZEP_API_URL")
        server = {"api_key": os.environ["ZEP_API_KEY"], "base_url": address and address + kind.path}
        api = Zep(**server, **kind.client_options).graph
        key = str(uuid4())
        graph: _Graph3 | _Graph4 = self._call(lambda: kind(api, key))
        self.resources.callback(_delete, api, graph.id)
        return graph


def _attempt(method: Callable[..., T], *arguments: Any) -> T:
    """Call Zep once, and fail as a model's call does."""
    import httpx
    from zep_cloud.core.api_error import ApiError

    try:
        return method(*arguments)
    except httpx.TransportError as error:
        raise CallFailed(Remedy.RETRY, f"Zep cannot be reached: {error}.") from None
    except ApiError as error:
        if (status := error.status_code) == 401:
            raise CallFailed(Remedy.PAUSE, "Zep rejected the key in ZEP_API_KEY.") from None
        usual = classify_error(Provider.OPENAI, status, set(), "", error.headers or {})
        cause = f"Zep answered HTTP {status}: {str(error.body)[:300]}"
        raise CallFailed(usual.remedy, cause, usual.wait) from None


def _delete(api: Any, graph: str) -> None:
    # The dialogue's own models make no more calls once it has failed or been stopped.
    unstopped = Models(None, None, StopSignal())
    try:
        unstopped.with_retries(partial(_attempt, api.delete, graph))
    except CallFailed as failure:
        logger.warning("The graph %s could not be deleted. Delete it at Zep. %s", graph, failure)


class _Graph3:
    path = "/api/v2"
    client_options: ClassVar[dict[str, int]] = {}

    def __init__(self, api: Any, key: str) -> None:
        self._api, self.id = api, f"memeval-{key}"
        api.create(graph_id=self.id)

    def add(self, text: str, said_at: str | None, key: str) -> str:
        return str(
            self._api.add(graph_id=self.id, data=text, type="message", created_at=said_at).uuid_
        )

    def is_processed(self, episode: str) -> bool:
        return bool(self._api.episode.get(episode).processed)

    def edges(self, call: Callable[..., Any]) -> Iterator[object]:
        after: dict[str, str] = {}
        while page := call(partial(self._api.edge.get_by_graph_id, self.id, limit=500, **after)):
            yield from page
            after = {"uuid_cursor": page[-1].uuid_}

    def search(self, query: str, most: int) -> list[object]:
        return list(self._api.search(graph_id=self.id, query=query, limit=most).edges or ())


class _Graph4:
    """A write that is repeated with the same `key` is made once."""

    path = "/api/v4"
    client_options: ClassVar[dict[str, int]] = {"max_retries": 0}

    def __init__(self, api: Any, key: str) -> None:
        self._api, self.id = api, api.create(idempotency_key=key).uuid_

    def add(self, text: str, said_at: str | None, key: str) -> str:
        added = self._api.episode.add(
            self.id, data=text, type="message", reference_time=said_at, idempotency_key=key
        )
        return str(added.episode.uuid_)

    def is_processed(self, episode: str) -> bool:
        return bool(self._api.episode.get(self.id, episode).processed)

    def edges(self, call: Callable[..., Any]) -> Iterator[object]:
        page = call(partial(self._api.edge.list, self.id, page_size=100))
        while page is not None:
            yield from page.items or ()
            page = call(page.next_page) if page.has_next else None

    def search(self, query: str, most: int) -> list[object]:
        return list(self._api.search_edges(self.id, query=query, page_size=most).items or ())[:most]


_GRAPHS: dict[str, type[_Graph3 | _Graph4]] = {"3": _Graph3, "4": _Graph4}
