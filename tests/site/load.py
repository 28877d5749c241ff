"""A study with annotators at work through the API, who remember what the server acknowledged."""

import json
import sqlite3
import threading
import time
import uuid
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPMessage

import psycopg
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from annotations.services.accounts import account_named, create_token
from annotations.services.studies import create_study
from tests.builders import add_cases, member, record
from tests.servers import wait_until

CASES = 1500
CSRF = "c" * 32


def seed(installation):
    """Fill the installation's database, and return what signs its people in."""
    code = f"from {__name__} import _seed; _seed()"
    return json.loads(installation.run("shell", "--no-imports", "--command", code).stdout)


def _seed():
    study = create_study(slug="pets")
    add_cases(study, CASES)
    tokens = {}
    for name in ("ann", "bob", "cyd"):
        tokens[name] = create_token(user=account_named(name), name="load")
        member(study, name, "annotator")
    browser = Client()
    browser.force_login(account_named("rhea"), "django.contrib.auth.backends.ModelBackend")
    member(study, "rhea", "researcher", "annotator")
    print(json.dumps({"tokens": tokens, "session": browser.session.session_key}))  # noqa: T201


def traces(count):
    return "".join(f"{record(f'new{n}').model_dump_json()}\n" for n in range(count)).encode()


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    text: str


class Site:
    """A seeded installation, as its people and its database see it."""

    def __init__(self, installation, people, port, **headers):
        self.installation, self.people = installation, people
        self.port, self.headers = port, headers

    def send(self, method, path, body=None, **headers):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, self.headers | headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())

    def browse(self, path, body=None, **headers):
        """As the researcher, in a browser."""
        headers["Cookie"] = f"memeval_session={self.people['session']}; csrftoken={CSRF}"
        headers["X-CSRFToken"] = CSRF
        return self.send("GET" if body is None else "POST", path, body, **headers)

    def upload(self):
        """Send a file for a worker to preview, and return the path of its page."""
        body = encode_multipart(BOUNDARY, {"chosen": SimpleUploadedFile("a.jsonl", traces(3))})
        reply = self.browse("/studies/pets/imports/", body, **{"Content-Type": MULTIPART_CONTENT})
        assert reply.status == 302, reply.text
        return reply.headers["Location"]

    def wait_for_previews(self):
        wait_until(
            lambda: self.query("SELECT DISTINCT state FROM annotations_upload") == [("ready",)]
        )

    def query(self, statement):
        url = self.installation.environment.get("DATABASE_URL")
        file = self.installation.home / "memeval.sqlite3"
        with closing(psycopg.connect(url) if url else sqlite3.connect(file, 20)) as database:
            rows = database.execute(statement).fetchall()
            database.commit()
            return rows

    def count(self, rows):
        return self.query(f"SELECT count(*) FROM {rows}")[0][0]


class Labelling:
    """Three annotators who never give up. On leaving, it checks that nothing of theirs is lost."""

    def __init__(self, site):
        self.site = site
        self.acknowledged = []
        self.refusals = []
        self.unanswered = 0
        self._stopped = threading.Event()
        self._threads = [
            threading.Thread(target=self._work, args=each) for each in site.people["tokens"].items()
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, error, *details):
        self._stopped.set()
        for thread in self._threads:
            thread.join()
        if not error:
            self._check_the_database()

    def goes_on(self):
        wanted = len(self.acknowledged) + 6
        wait_until(lambda: len(self.acknowledged) >= wanted)

    def explanations(self):
        """What the annotators were told. Anything but a 503 in the API's own shape is a failure."""
        assert {reply.status for reply in self.refusals} <= {503}, self.refusals
        bodies = [json.loads(reply.text) for reply in self.refusals]
        assert all(body["fields"] == {} for body in bodies)
        return {body["detail"].partition(".")[0] for body in bodies}

    def _work(self, name, token):
        headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
        started = time.monotonic()
        # Resting as long as they worked leaves a slow machine room for the rest of the test.
        while not self._stopped.wait(min(time.monotonic() - started + 0.02, 1)):
            started = time.monotonic()
            try:
                reply = self.site.send("POST", "/api/v1/studies/pets/next/", **headers)
                if reply.status == 200:
                    case, note = json.loads(reply.text)["case"]["id"], uuid.uuid4().hex
                    body = json.dumps({"label": "2.3", "note": note})
                    reply = self.site.send("PUT", f"/api/v1/cases/{case}/label/", body, **headers)
            except (OSError, HTTPException, json.JSONDecodeError):
                self.unanswered += 1
                continue
            if reply.status == 200:
                self.acknowledged.append((case, name, note))
            else:
                self.refusals.append(reply)

    def _check_the_database(self):
        site = self.site
        stored = site.query(
            "SELECT public_id, username, note FROM annotations_label"
            " JOIN annotations_case ON annotations_case.id = case_id"
            " JOIN auth_user ON auth_user.id = annotator_id"
        )
        assert self.acknowledged
        assert set(self.acknowledged) <= set(stored)
        # A label, its seat, its history, its gold and the tally are stored together or not at all.
        filled = "annotations_seat WHERE annotator_id IS NOT NULL AND lease_expires_at IS NULL"
        assert site.count(filled) == len(stored)
        assert site.count("annotations_historyentry WHERE kind = 'labelled'") == len(stored)
        agreed = len(stored) - len({case for case, _, _ in stored})
        assert site.count("annotations_gold") == agreed
        assert site.query("SELECT sum(gold) FROM annotations_tally") == [(agreed,)]
