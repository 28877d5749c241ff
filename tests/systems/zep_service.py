"""A double of Zep's hosted service, in versions 3 and 4 of its API."""

import re
import time
from urllib.parse import parse_qsl, urlsplit

from tests.scripted_server import Response, error
from tests.systems.writer import topic


class ZepService:
    """The first episode is processed at its second poll, and only then gives its fact.

    The newest fact is missing from the first search. The second episode and the first deletion
    meet a rate limit, which holds for as long as its reply says.
    """

    def __init__(self):
        self.graphs, self.episodes, self.failing = {}, {}, ""
        self.keeps_graphs, self.searched, self.page_sizes = False, set(), set()
        self.limits, self.limited_until, self.called_too_soon = {"add", "DELETE"}, 0, False

    def __call__(self, request):
        self.called_too_soon |= request.at < self.limited_until
        kind = "add" if self.episodes and "data" in request.body else request.method
        if kind in self.limits:
            self.limits.remove(kind)
            self.limited_until = time.monotonic() + 1
            return error(429, headers={"Retry-After": "1"})
        if len(request.body.get("data", "")) > 10_000 or (kind == "DELETE" and self.keeps_graphs):
            return error(400)
        return self.serve(request)

    def serve(self, request):
        path, body = re.sub(r"^/api/v\d/|\?.*", "", request.path), request.body
        query = dict(parse_qsl(urlsplit(request.path).query))
        match request.method, path.split("/"):
            case "POST", ["graphs"] | ["graph", "create"]:
                name = body.get("graph_id", f"g{len(self.episodes)}")
                self.graphs[name] = []
                return Response({"uuid": name})
            case "DELETE", [_, name]:
                del self.graphs[name]
                return Response({})
            case "POST", ["graph"]:
                return Response(self.add(body["graph_id"], body["data"], body["created_at"]))
            case "POST", ["graphs", name, "episodes"]:
                return Response({"episode": self.add(name, body["data"], body["reference_time"])})
            case "GET", [*_, "episodes", key]:
                return self.poll(self.episodes[key])
            case "POST", ["graph", "edge", "graph", name]:
                keys = [None, *(edge["uuid"] for edge in self.graphs[name])]
                return Response(self.graphs[name][keys.index(body.get("uuid_cursor")) :][:5])
            case "POST", ["graphs", name, "edges", "list"]:
                self.page_sizes.add(query.get("page_size"))
                end = int(query.get("cursor", 0)) + 5
                more = {"next_cursor": str(end)} if self.graphs[name][end:] else {}
                return Response({"items": self.graphs[name][end - 5 : end], **more})
            case "POST", ["graph", "search"]:
                return Response(
                    {"edges": self.search(body["graph_id"], body["query"])[: body["limit"]]}
                )
            case "POST", ["graphs", name, "search", "edges"]:
                return Response({"items": self.search(name, body["query"])})
        return error(404)

    def add(self, graph, text, said_at):
        key = f"e{len(self.episodes)}"
        episode = {"uuid": key, "content": text, "created_at": said_at, "graph": graph}
        episode["polls"] = 1 if self.episodes else 0
        return self.episodes.setdefault(key, episode)

    def poll(self, episode):
        if self.failing and self.failing in episode["content"]:
            return error(400)
        episode["polls"] += 1
        if episode["polls"] == 2:
            edges, key, said_at = (
                self.graphs[episode["graph"]],
                episode["uuid"],
                episode["created_at"],
            )
            for edge in edges:
                if topic(edge["fact"]) == topic(episode["content"]):
                    edge["invalid_at"] = edge["expired_at"] = said_at
            named = dict.fromkeys(
                ("name", "source_node_uuid", "target_node_uuid", "created_at"), ""
            )
            sources = dict.fromkeys(("episodes", "episode_uuids"), (key,))
            edges.append(
                {
                    "uuid": f"f{key}",
                    "fact": episode["content"],
                    "valid_at": said_at,
                    **named,
                    **sources,
                }
            )
        return Response(episode | {"processed": episode["polls"] > 1})

    def search(self, graph, query):
        asked = set(re.findall(r"\w+", query))
        indexed = self.graphs[graph] if graph in self.searched else self.graphs[graph][:-1]
        self.searched.add(graph)
        return sorted(indexed, key=lambda edge: -len(asked & set(re.findall(r"\w+", edge["fact"]))))
