import re
import ssl
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured
from kombu import Connection

from memeval_site import environment
from memeval_site.environment import stored_secret
from tests.installation import MANAGE, Installation
from tests.real_data import ROOT
from tests.servers import free_port

SETTINGS = compile((ROOT / "memeval_site/settings.py").read_text(), "settings.py", "exec")


@pytest.fixture
def settings_with(monkeypatch):
    def read(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        found = {"__file__": ROOT / "memeval_site/settings.py"}
        exec(SETTINGS, found)
        return found

    return read


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://me:hunter2@localhost/work"),
        ("DATABASE_URL", "postgresql://me:hunter2@localhost:port/work"),
        ("DATABASE_URL", "postgresql://me:hunter2@localhost"),
        ("DATABASE_URL", "postgresql://me:hunter2#x@localhost/work"),
        ("MEMEVAL_DEBUG", "flase"),
        ("MEMEVAL_HOME", "~nobody-of-this-name/work"),
        ("MEMEVAL_JOB_LEASE_SECONDS", "0"),
        ("MEMEVAL_JOB_LEASE_SECONDS", "30s"),
        ("MEMEVAL_LOG_LEVEL", "loud"),
        ("MEMEVAL_SECRET_KEY", "hunter2"),
        ("MEMEVAL_SECRETKEY", "hunter2"),
        ("MEMEVAL_DATABASE_URL", "postgresql://me:hunter2@localhost/work"),
        ("MEMEVAL_SESSION_COOKIE", "a;b"),
        ("MEMEVAL_URL", "memeval.example.org"),
        ("MEMEVAL_URL", "https://example.org/memeval"),
        ("MEMEVAL_URL", "https://*"),
        ("MEMEVAL_URL", "https://me:hunter2@example.org"),
        ("MEMEVAL_URL", "https://[::1"),
        ("REDIS_URL", "localhost:6379"),
        ("REDIS_URL", "redis://:hunter2@localhost/first"),
        ("REDIS_URL", "redis://:hunter2@localhost/0?db=1"),
        ("REDIS_URL", "rediss://:hunter2@localhost/0?ssl_cert_reqs=yes"),
    ],
)
def test_a_bad_setting_is_named_and_no_password_is_shown(settings_with, name, value):
    with pytest.raises(ImproperlyConfigured, match=f"^{name}[ :]") as raised:
        settings_with(**{name: value})
    assert "hunter2" not in str(raised.value)


def test_the_defaults_are_safe_and_empty_variables_count_as_unset(settings_with):
    empty = {name: "" for name in environment.VARIABLES if name != "MEMEVAL_HOME"}
    found = settings_with(**empty, MEMEVAL_SERVICE_HOST="made up by a cluster")
    assert (found["DEBUG"], found["BEHIND_PROXY"]) == (False, False)
    assert found["ALLOWED_HOSTS"] == ["localhost", "127.0.0.1", "[::1]"]
    assert len(found["SECRET_KEY"]) >= 50


@pytest.mark.parametrize(
    ("url", "host", "origin", "secure"),
    [
        ("https://Lab.Example.org:443/", "lab.example.org", "https://lab.example.org", True),
        ("https://lab.example.org:8443", "lab.example.org", "https://lab.example.org:8443", True),
        ("http://[2001:db8::1]:8000", "[2001:db8::1]", "http://[2001:db8::1]:8000", False),
    ],
)
def test_the_public_address_gives_hosts_origins_and_cookies(
    settings_with, url, host, origin, secure
):
    found = settings_with(MEMEVAL_URL=url)
    assert (found["ALLOWED_HOSTS"][-1], found["CSRF_TRUSTED_ORIGINS"]) == (host, [origin])
    for name in ("SESSION_COOKIE_SECURE", "CSRF_COOKIE_SECURE", "SECURE_HSTS_SECONDS"):
        assert bool(found.get(name)) is secure


def test_the_certificate_of_redis_is_checked(settings_with):
    found = settings_with(REDIS_URL="rediss://localhost/0?ssl_ca_certs=/etc/lab.pem")
    assert Connection(found["CELERY_BROKER_URL"]).ssl == {
        "ssl_ca_certs": "/etc/lab.pem",
        "ssl_cert_reqs": ssl.CERT_REQUIRED,
    }


@pytest.mark.parametrize(("query", "cause"), [("", "refused"), ("?ssl=true", 'option "ssl"')])
def test_a_database_that_cannot_be_opened_is_named(tmp_path, query, cause):
    url = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/work{query}"
    said = Installation(tmp_path, DATABASE_URL=url).run("migrate", status=1).stderr
    assert said.startswith("DATABASE_URL")
    assert (cause in said, "hunter2" in said) == (True, False)


def test_the_generated_secret_is_private_and_lasts(tmp_path):
    path = tmp_path / "secret_key"
    assert stored_secret(path) == stored_secret(path) != stored_secret(tmp_path / "other")
    assert path.stat().st_mode & 0o777 == 0o600


def test_the_manual_lists_every_variable():
    listed = re.findall(r"^\| `([A-Z_]+)` \|", (ROOT / "docs/operations.md").read_text(), re.M)
    composed = re.findall(r"\$\{([A-Z_]+)", (ROOT / "docker-compose.yml").read_text())
    assert set(listed) == {*environment.VARIABLES, *composed}


def test_a_bad_setting_stops_every_kind_of_process(tmp_path, request):
    installation = Installation(tmp_path, MEMEVAL_URL="nowhere", PYTHONPATH=str(ROOT))
    request.addfinalizer(installation.stop)
    module = (sys.executable, "-m")
    gunicorn = ("gunicorn", "--bind", "127.0.0.1:0", "--no-control-socket", "memeval_site.wsgi")
    processes = [
        installation.start("serve", "--port", 0, program=MANAGE),
        installation.start(*gunicorn, program=module),
        installation.start("celery", "--app", "memeval_site", "worker", program=module),
        installation.start("celery", "--app", "memeval_site", "beat", program=module),
    ]
    for process in processes:
        assert process.wait(60) != 0
        assert "MEMEVAL_URL must look like" in process.log.read_text()
