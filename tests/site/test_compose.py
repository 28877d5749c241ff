"""The compose file's own commands, as plain processes on a PostgreSQL and a Redis of their own."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
import yaml

from tests.installation import MANAGE, Installation
from tests.real_data import ROOT
from tests.servers import Postgres, Redis, free_port, wait_until
from tests.site.load import Labelling, Site, seed

HOST = "memeval.example.org"
PROXY = {"Host": HOST, "Origin": f"https://{HOST}", "X-Forwarded-Proto": "https"}
PROGRAMS = {
    "celery": (sys.executable, "-m", "celery"),
    "gunicorn": (sys.executable, "-m", "gunicorn"),
    "memeval": MANAGE,
    "python": (sys.executable,),
    "sh": ("sh",),
}


class Team:
    def __init__(self, home, cleanup):
        self.postgres = Postgres()
        cleanup.callback(self.postgres.remove)
        redis, port = Redis(), free_port()
        cleanup.callback(redis.stop)
        text = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", (ROOT / "docker-compose.yml").read_text())
        text = re.sub(r"(0\.0\.0\.0|127\.0\.0\.1):8000", f"127.0.0.1:{port}", text)
        self.services = yaml.safe_load(text)["services"]
        environment = self.services["web"]["environment"] | {
            "DATABASE_URL": self.postgres.url(),
            "REDIS_URL": redis.url,
            "MEMEVAL_HOME": str(home),
            "MEMEVAL_URL": f"https://{HOST}",
            "PYTHONPATH": str(ROOT),
        }
        self.installation = Installation(home, **environment)
        cleanup.callback(self.installation.stop)

        migration = self.start("migrate")
        assert migration.wait(120) == 0, migration.log.read_text()
        self.processes = {name: self.start(name) for name in ("web", "worker", "beat")}
        # Killing gunicorn's master alone would leave its workers behind.
        cleanup.callback(self.shut_down, "web")
        self.site = Site(self.installation, seed(self.installation), port, **PROXY)
        wait_until(lambda: self.is_healthy("web"))
        wait_until(lambda: self.site.count("annotations_worker"))

    def start(self, service):
        return self._launch(*shlex.split(self.services[service]["command"]))

    def shut_down(self, service):
        self.processes[service].terminate()
        return self.processes[service].wait(60)

    def is_healthy(self, service):
        kind, *command = self.services[service]["healthcheck"]["test"]
        return self._launch(*(["sh", "-c"] if kind == "CMD-SHELL" else []), *command).wait(60) == 0

    def _launch(self, program, *arguments):
        return self.installation.start(*arguments, program=PROGRAMS[program])


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with ExitStack() as cleanup:
        yield Team(tmp_path_factory.mktemp("team"), cleanup)


@pytest.fixture
def compose_config(tmp_path):
    candidates = [["docker-compose"], ["docker", "compose"]]
    for program in (each for each in candidates if shutil.which(each[0])):
        if subprocess.run([*program, "version"], capture_output=True).returncode == 0:
            break
    else:
        pytest.skip("Docker Compose is not installed")

    def with_env_file(text):
        shutil.copy(ROOT / "docker-compose.yml", tmp_path)
        (tmp_path / ".env").write_text(text)
        return subprocess.run(
            [*program, "config", "--format", "json"],
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], "HOME": os.environ.get("HOME", "")},
            capture_output=True,
            text=True,
        )

    return with_env_file


def test_compose_accepts_the_file_once_it_is_given_a_password(compose_config):
    example = (ROOT / ".env.example").read_text()
    refused = compose_config(example)
    assert (refused.returncode > 0, "POSTGRES_PASSWORD" in refused.stderr) == (True, True)

    accepted = compose_config(f"{example}POSTGRES_PASSWORD=p@ss/word\nWORKER_REPLICAS=3\n")
    assert (accepted.returncode, accepted.stderr) == (0, "")
    services = json.loads(accepted.stdout)["services"]
    assert services["worker"]["deploy"]["replicas"] == 3
    assert {name for name in services if "healthcheck" not in services[name]} == {"migrate"}
    published = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in published] == ["127.0.0.1"]


def test_the_team_set_up_passes_the_deployment_checks(team):
    assert "no issues" in team.installation.run("check", "--deploy").stdout


def test_behind_the_proxy_everything_is_https(team):
    page = team.site.send("GET", "/accounts/login/")
    assert "Secure" in page.headers["Set-Cookie"]
    assert page.headers["Strict-Transport-Security"].startswith("max-age=31536000")
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert team.site.send("GET", "/static/css/site.css").status == 200
    plain = team.site.send("GET", "/accounts/login/", **{"X-Forwarded-Proto": "http"})
    assert (plain.status, plain.headers["Location"]) == (301, f"https://{HOST}/accounts/login/")


def test_a_restart_of_postgresql_is_explained_and_every_process_recovers(team):
    site = team.site
    with Labelling(site) as labelling:
        labelling.goes_on()
        team.postgres.stop()
        try:
            wait_until(lambda: len(labelling.refusals) >= 5)
            page, fragment = site.browse("/"), site.browse("/", **{"HX-Request": "true"})
            assert not team.is_healthy("web")
        finally:
            team.postgres.start()
        labelling.goes_on()
        site.upload()
        site.wait_for_previews()
    assert (labelling.explanations(), labelling.unanswered) == ({fragment.text.split(".")[0]}, 0)
    assert (page.status, fragment.status) == (503, 503)
    assert "The database cannot be reached." in page.text
    assert "Traceback" not in team.processes["web"].log.read_text()


def test_the_services_are_healthy_and_stop_cleanly(team):
    for service in ("web", "beat", "worker"):
        assert team.is_healthy(service), service
    for service in ("beat", "worker"):
        assert team.shut_down(service) == 0, team.processes[service].log.read_text()
    assert team.site.count("annotations_worker") == 0
