"""Somebody with a cookie jar, in front of a running server."""

import re
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from tests.servers import wait_until


class Visitor:
    def __init__(self, server):
        self.url = server.url
        self.opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())

    def get(self, path, **form):
        """The body of a successful response, and the path that it came from in the end."""
        data = urlencode(form).encode() if form else None
        with self.opener.open(self.url + path, data, timeout=30) as response:
            return response.read().decode(), response.url.removeprefix(self.url)

    def read(self, path):
        body, reached = self.get(path)
        assert reached == path
        return body

    def sign_in(self, name, password):
        page = self.read("/accounts/login/")
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page)[1]
        form = {"username": name, "password": password, "csrfmiddlewaretoken": token}
        _, reached = self.get("/accounts/login/", **form)
        assert reached != "/accounts/login/", f"{name} was not let in"
        return self


def printed_passwords(demo):
    wait_until(lambda: "start afresh" in demo.log.read_text())
    return dict(re.findall(r"^  (\w+) +([0-9a-f]{16}) ", demo.log.read_text(), re.MULTILINE))
