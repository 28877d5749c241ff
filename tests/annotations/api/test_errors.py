import pytest
from django.test import Client

from tests.api import STUDY, refusal, send
from tests.builders import add_cases


@pytest.mark.parametrize(
    ("method", "url", "content", "media_type", "status"),
    [
        ("GET", "/api/v1/nothing/", "", "application/json", 404),
        ("POST", "/api/v2/studies/", "{}", "application/json", 404),
        ("GET", "/api/v1/studies/other/", "", "application/json", 404),
        ("GET", f"{STUDY}sets/{10**30}/", "", "application/json", 404),
        ("GET", "/api/schema/?format=xml", "", "application/json", 404),
        ("DELETE", STUDY, "", "application/json", 405),
        ("POST", "/api/schema/", "", "application/json", 405),
        ("PATCH", STUDY, '{"name":', "application/json", 400),
        ("PATCH", STUDY, "[]", "application/json", 400),
        ("PATCH", STUDY, "null", "application/json", 400),
        pytest.param("PATCH", STUDY, "[" * 100_000, "application/json", 400, id="deep"),
        ("PATCH", STUDY, "name=x", "application/x-www-form-urlencoded", 415),
        ("POST", f"{STUDY}uploads/", "x", "multipart/form-data", 400),
    ],
)
def test_every_error_has_the_one_shape(api_of, rhea, method, url, content, media_type, status):
    assert refusal(api_of(rhea).generic(method, url, content, media_type)) == (status,)


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Token nope"}])
def test_a_request_needs_a_token(db, headers):
    assert refusal(Client().get(STUDY, headers=headers)) == (401,)


def test_a_failure_of_the_server_has_it_too(api_of, rhea, monkeypatch):
    monkeypatch.setattr("annotations.api.studies.gold_progress", None)
    api = api_of(rhea)
    api.raise_request_exception = False
    assert refusal(api.get(STUDY)) == (500,)


def test_an_error_can_quote_a_lone_surrogate(api_of, study, ann):
    url = f"/api/v1/cases/{add_cases(study)[0].public_id}/label/"
    assert refusal(send(api_of(ann), "PUT", url, {"label": "\ud800"})) == (400, "label")


def test_a_missing_slash_does_not_turn_a_post_into_a_get(api_of, rhea):
    response = send(api_of(rhea), "POST", "/api/v1/studies", {"slug": "birds"})
    assert (response.status_code, response.url) == (308, "/api/v1/studies/")
