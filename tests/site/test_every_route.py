"""Walks every route as every kind of visitor. A new route fails here until it has an audience."""

import pytest
from django.db import transaction
from django.test import Client

from tests.routes import (
    AUDIENCES,
    CONTENTS,
    EVERYBODY,
    OPINIONS,
    VERDICTS,
    named_routes,
    plant_site,
)

MUST_NOT_SEE = {
    "anonymous": OPINIONS + VERDICTS + CONTENTS,
    "outsider": OPINIONS + VERDICTS + CONTENTS,
    "annotator": (*OPINIONS, *VERDICTS, "planted-set"),
    "adjudicator": VERDICTS,
}


def visit(client, method, url):
    """The response and its text, with whatever the request did undone."""
    cookies = {name: morsel.value for name, morsel in client.cookies.items()}
    with transaction.atomic():
        response = client.generic(method, url)
        text = response.getvalue().decode(errors="replace")
        transaction.set_rollback(True)
    client.cookies.load(cookies)
    return response, text


def turned_away(response):
    if response.status_code == 302:
        # The admin answers a row that is not yours by going back to its index.
        return response.url == "/admin/" or "login/" in response.url
    return response.status_code in (401, 403, 404, 405)


def test_every_route_has_an_audience():
    assert {name for name, _ in named_routes()} == AUDIENCES.keys()


@pytest.mark.django_db
@pytest.mark.parametrize("visitor", sorted(EVERYBODY))
def test_a_visitor_reaches_only_their_routes_and_nothing_leaks(visitor, client_of, api_of):
    site = plant_site()
    pages = api = Client()
    if access := site.people.get(visitor):
        pages, api = client_of(access), api_of(access)
    problems, seen = [], set()
    for name, url in site.urls():
        in_api = url.startswith("/api/v1/")
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE") if in_api else ("GET", "POST"):
            response, text = visit(api if in_api else pages, method, url)
            seen |= {secret for secret in OPINIONS + VERDICTS + CONTENTS if secret in text}
            # An adjudicator may ask for a replay, and is then on record as having seen it.
            asked = (visitor, name) == ("adjudicator", "case-replay")
            problems += (
                []
                if asked
                else [(url, secret) for secret in MUST_NOT_SEE.get(visitor, ()) if secret in text]
            )
            if visitor not in AUDIENCES[name] and not turned_away(response):
                problems.append((method, url, response.status_code))
    assert problems == []
    if visitor == "researcher":
        assert seen == {*OPINIONS, *VERDICTS, *CONTENTS}, "the walk must be able to find a leak"
