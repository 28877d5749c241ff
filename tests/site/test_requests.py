"""What happens to a request before and after its view."""

import logging
import sqlite3
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connection, transaction
from django.db.models import F
from django.test import Client

from annotations.models import Upload
from memeval_site.operations.outages import shorten_outage
from tests.builders import PASSWORD
from tests.routes import plant_site

pytestmark = pytest.mark.django_db

LOGIN = "/accounts/login/"
LARGE = b" " * 3_000_000


def failing(code=None, *, on=""):
    """A database that fails every statement which starts so."""

    def execute(run, sql, *rest):
        if not sql.startswith(on):
            return run(sql, *rest)
        cause = sqlite3.OperationalError("the driver's words")
        cause.sqlite_errorcode = code
        raise OperationalError(*cause.args) from cause

    return connection.execute_wrapper(execute)


def test_an_outage_in_the_session_middleware_is_explained_to_each_kind_of_client(
    ann, client_of, api_of
):
    browser, script = client_of(ann), api_of(ann)
    browser.raise_request_exception = script.raise_request_exception = False
    with failing():
        page = browser.get("/")
        fragment = browser.get("/", headers={"HX-Request": "true"})
        api = script.post("/api/v1/studies/pets/next/")
        health = browser.get("/healthz")
    assert {each.status_code for each in (page, fragment, api, health)} == {503}
    assert fragment["Content-Type"].startswith("text/plain")
    assert fragment.text.startswith("The database cannot be reached.")
    assert fragment.text in page.text
    assert api.json() == {"detail": fragment.text, "fields": {}}


def test_a_session_that_cannot_be_stored_is_not_blamed_on_the_client(ann):
    with failing(sqlite3.SQLITE_FULL, on='UPDATE "django_session"'):
        response = Client().post(LOGIN, {"username": "ann", "password": PASSWORD})
    assert (response.status_code, "disk is full" in response.text) == (503, True)


def test_a_bug_is_not_passed_off_as_an_outage(ann, api_of, caplog):
    script = api_of(ann)
    script.raise_request_exception = False
    caplog.handler.addFilter(shorten_outage)
    with failing(sqlite3.SQLITE_ERROR):
        response = script.post("/api/v1/studies/pets/next/")
    assert (response.status_code, response.json()["fields"]) == (500, {})
    assert "Traceback" in caplog.text


def test_only_a_signed_in_upload_may_be_large(rhea, client_of, api_of):
    def upload(client):
        file = SimpleUploadedFile("traces.jsonl", LARGE)
        return client.post("/studies/pets/imports/", {"chosen": file})

    refused = api_of(rhea).put("/api/v1/cases/x/label/", LARGE, "application/json")
    assert (refused.status_code, "2.5 MB" in refused.json()["detail"]) == (413, True)
    assert upload(Client()).status_code == 413
    assert client_of(rhea).post(LOGIN, {"username": LARGE.decode()}).status_code == 413
    assert upload(client_of(rhea)).url == Upload.objects.get().get_absolute_url()


@pytest.mark.parametrize(
    ("behind_proxy", "peer", "forwarded", "throttled"),
    [
        (True, "172.18.0.1", "192.0.2.1, 203.0.113.9", "203.0.113.9"),
        (True, "172.18.0.1", "nonsense", "172.18.0.1"),
        (True, "11.0.0.1", "203.0.113.9", "11.0.0.1"),
        (False, "127.0.0.1", "203.0.113.9", "127.0.0.1"),
    ],
)
def test_sign_ins_are_throttled_by_an_address_that_the_client_cannot_choose(
    settings, behind_proxy, peer, forwarded, throttled
):
    settings.BEHIND_PROXY = behind_proxy
    client = Client(REMOTE_ADDR=peer, headers={"X-Forwarded-For": forwarded})
    client.post(LOGIN, {"username": "ann", "password": "wrong"})
    assert AccessAttempt.objects.get().ip_address == throttled


def test_guesses_from_many_addresses_lock_a_name_except_where_its_owner_signs_in(ann, settings):
    settings.BEHIND_PROXY = True

    def sign_in(host, password):
        client = Client(headers={"X-Forwarded-For": f"203.0.113.{host}"})
        return client.post(LOGIN, {"username": "ann", "password": password}).status_code

    assert [sign_in(1, "wrong") for _ in range(25)][-1] == 429
    assert sign_in(2, PASSWORD) == 302
    assert [sign_in(host, "wrong") for host in range(10, 20)] == [200] * 9 + [429]
    assert (sign_in(3, PASSWORD), sign_in(2, PASSWORD)) == (429, 302)
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert sign_in(3, PASSWORD) == 302


def test_an_unknown_host_is_told_which_setting_lets_it_in(client):
    response = client.get(LOGIN, headers={"Host": "lab.example.org"})
    assert (response.status_code, "MEMEVAL_URL" in response.text) == (400, True)


def test_a_browser_revalidates_static_files_and_is_spared_their_download(client):
    first = client.get("/static/css/site.css", headers={"Accept-Encoding": "gzip"})
    assert b"".join(first.streaming_content)
    again = client.get("/static/css/site.css", headers={"If-None-Match": first["ETag"]})
    assert ("max-age=0" in first["Cache-Control"], again.status_code) == (True, 304)


def test_the_log_keeps_a_secret_link_secret_even_when_its_request_fails(caplog):
    caplog.set_level(logging.INFO, "memeval_site")
    link = "/accounts/invitation/open-sesame/"
    client = Client(enforce_csrf_checks=True, raise_request_exception=False)
    client.get(link)
    assert "MEMEVAL_URL" in client.post(link).text
    with failing():
        client.get(link)
    for line in ("GET ", "(CSRF cookie not set.): ", "Service Unavailable: "):
        assert f"{line}/accounts/invitation/" in caplog.text
    assert "open-sesame" not in caplog.text


def test_no_route_fails_on_a_nul_character(client_of, api_of):
    site = plant_site()
    researcher = site.people["researcher"]
    names = ("q", "set", "name", "username", "trace_set", "category", "run", "annotator", "judges")
    fields, failed = dict.fromkeys(names, "a\0b"), []
    for _, url in site.urls():
        client = (api_of if url.startswith("/api/v1/") else client_of)(researcher)
        client.raise_request_exception = False
        with transaction.atomic():
            answers = [
                client.get(url, fields),
                client.post(url, fields),
                client.post(url, fields, "application/json"),
            ]
            if (slug := researcher.study.slug) in url:
                answers.append(client.get(url.replace(slug, "a%00b")))
            transaction.set_rollback(True)
        failed += [url for answer in answers if answer.status_code >= 500]
    assert failed == []
    assert Client().get("/", headers={"Cookie": r'memeval_session="12345678\000"'}).url
