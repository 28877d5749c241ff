"""People as the server sees them, without the cost of a browser."""

import gzip
import json
import re
from http.client import HTTPConnection, RemoteDisconnected
from urllib.parse import urlencode

from benchmarks.workload import STUDY

CSRF = "c" * 32


class Visitor:
    def __init__(self, url: str, person: dict) -> None:
        self.connection = HTTPConnection(url.removeprefix("http://"), timeout=60)
        self.person = person

    def send(self, method: str, path: str, body: str | None = None, **headers: str) -> str:
        headers["Accept-Encoding"] = "gzip"
        if path.startswith("/api/"):
            headers["Authorization"] = f"Token {self.person['token']}"
        else:
            headers["Cookie"] = f"memeval_session={self.person['session']}; csrftoken={CSRF}"
            headers["X-CSRFToken"] = CSRF
        try:
            self.connection.request(method, path, body, headers)
            response = self.connection.getresponse()
        except (RemoteDisconnected, BrokenPipeError, ConnectionResetError):
            # The server closed an idle connection. A browser would reconnect too.
            self.connection.close()
            self.connection.request(method, path, body, headers)
            response = self.connection.getresponse()
        content = response.read()
        if response.status != 200:
            raise RuntimeError(f"{method} {path} answered {response.status}")
        zipped = response.getheader("Content-Encoding") == "gzip"
        return (gzip.decompress(content) if zipped else content).decode()


class PageAnnotator(Visitor):
    """Saves as the labelling page does, which answers with the next case."""

    def begin(self) -> None:
        self._take(self.send("GET", f"/studies/{STUDY}/label/"))

    def label(self) -> None:
        form = {"author": self.person["id"], "version": 0, "guideline_version": 1, "outcome": "1.1"}
        headers = {"HX-Request": "true", "Content-Type": "application/x-www-form-urlencoded"}
        path = f"/studies/{STUDY}/label/{self.case}/"
        self._take(self.send("POST", path, urlencode(form), **headers))

    def _take(self, page: str) -> None:
        self.case = re.search(r'data-case="(\w+)"', page)[1]


class ApiAnnotator(Visitor):
    def begin(self) -> None:
        self.case = json.loads(self.send("POST", f"/api/v1/studies/{STUDY}/next/"))["case"]["id"]

    def save(self) -> None:
        path, headers = f"/api/v1/cases/{self.case}/label/", {"Content-Type": "application/json"}
        self.send("PUT", path, '{"label": "1.1"}', **headers)

    def label(self) -> None:
        self.save()
        self.begin()
