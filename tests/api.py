"""Calling the API as a script would."""

import json

from django.db import connection
from django.test.utils import CaptureQueriesContext

STUDY = "/api/v1/studies/pets/"


def send(api, method, url, content=None):
    text = "" if content is None else json.dumps(content)
    return api.generic(method, url, text, "application/json")


def pages(api, url, **parameters):
    page = api.get(url, parameters).json()
    yield page["results"]
    while page["next"]:
        page = api.get(page["next"]).json()
        yield page["results"]


def rows(api, url, **parameters):
    return [row for page in pages(api, url, **parameters) for row in page]


def refusal(response):
    """The status and the fields blamed, of a response that must have the one error shape."""
    error = response.json()
    assert error.keys() == {"detail", "fields"}
    assert error["detail"]
    return response.status_code, *error["fields"]


def queries(api, url):
    with CaptureQueriesContext(connection) as made:
        assert api.get(url).status_code == 200
    return len(made)


def sqlite_steps(api, url):
    """How many instructions SQLite runs for the request: its work, on any machine."""
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 1)
    try:
        response = api.get(url)
    finally:
        connection.connection.set_progress_handler(None, 0)
    assert response.json()["next"] if url.startswith("/api/") else response.status_code == 200
    return len(steps)
