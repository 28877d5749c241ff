"""Settings from the environment. One that cannot be used stops the start, and is named.

An empty variable counts as unset. A message repeats no value that could hold a password.
"""

import os
import re
import secrets
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

from django.core.exceptions import ImproperlyConfigured
from environ import Env
from filelock import FileLock
from platformdirs import user_data_path

RULES = {
    "MEMEVAL_DEBUG": ("(?i)false|true|0|1", "must be one of false, true, 0, 1, not {!r}."),
    "MEMEVAL_LOG_LEVEL": ("(?i)warning|info|error", "must be warning, info or error, not {!r}."),
    "MEMEVAL_SECRET_KEY": ("(?s).{50,}", "needs 50 characters or more. Unset, one is generated."),
    "MEMEVAL_SESSION_COOKIE": (r"\w+", "may hold only letters, digits and underscores, not {!r}."),
}
"""The pattern of each setting that is plain text, and what to say of a value that does not fit."""
URLS = ("DATABASE_URL", "MEMEVAL_URL", "REDIS_URL")
VARIABLES = (*RULES, *URLS, "MEMEVAL_HOME", "MEMEVAL_JOB_LEASE_SECONDS")
PREFIX = "MEMEVAL_"
USUAL_PORTS = {"http": 80, "https": 443}
REDIS_TLS_OPTIONS = {"ssl_ca_certs", "ssl_cert_reqs", "ssl_certfile", "ssl_keyfile"}


def refuse_misspellings() -> None:
    """Other names pass: Kubernetes, for one, makes up variables from a service's name."""
    known = [name.removeprefix(PREFIX) for name in VARIABLES]
    for name in os.environ:
        if name.startswith(PREFIX) and name not in VARIABLES:
            for close in get_close_matches(name.removeprefix(PREFIX), known, n=1, cutoff=0.8):
                meant = VARIABLES[known.index(close)]
                _refuse(name, f"is not a setting. Did you mean {meant}?")


def text(name: str, *, default: str = "") -> str:
    value, (pattern, cause) = _read(name), RULES[name]
    if value and not re.fullmatch(pattern, value, re.ASCII):
        _refuse(name, cause.format(value))
    return value or default


def whole_number(name: str, *, default: int, lowest: int, highest: int) -> int:
    value = _read(name) or str(default)
    if not re.fullmatch(r"[0-9]{1,9}", value) or not lowest <= int(value) <= highest:
        _refuse(name, f"must be a whole number from {lowest} to {highest}, not {value!r}.")
    return int(value)


def public_address(name: str) -> tuple[str, str] | None:
    """Its host and its origin."""
    shape = "https://memeval.example.org, with no path"
    if not (url := _url(name, shape, "http", "https")):
        return None
    host = url.hostname or ""
    extras = url.path.strip("/") or url.query or url.fragment or "@" in url.netloc
    if extras or not re.fullmatch(r"[a-z0-9][a-z0-9.-]*|[0-9a-f:]+", host):
        _refuse(name, f"must look like {shape}.")
    host = f"[{host}]" if ":" in host else host
    port = "" if url.port in (None, USUAL_PORTS[url.scheme]) else f":{url.port}"
    return host, f"{url.scheme}://{host}{port}"


def postgresql(name: str) -> dict[str, Any] | None:
    shape = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with the password percent-encoded"
    if not (url := _url(name, shape, "postgresql", "postgres")):
        return None
    if not url.path.strip("/") or url.fragment:
        _refuse(name, f"must look like {shape}.")
    database: dict[str, Any] = Env.db_url_config(_read(name))
    # Left alone, a request waits two minutes for a server that does not answer.
    database["OPTIONS"] = {"connect_timeout": 5, **database.get("OPTIONS", {})}
    return database


def redis_url(name: str) -> str:
    shape = "redis://HOST:PORT/NUMBER, or the same with rediss://"
    if not (url := _url(name, shape, "redis", "rediss")):
        return ""
    if not (url.hostname and re.fullmatch(r"/?[0-9]*", url.path)):
        _refuse(name, f"must look like {shape}.")
    options, tls = dict(parse_qsl(url.query)), url.scheme == "rediss"
    if options and not (tls and options.keys() <= REDIS_TLS_OPTIONS):
        _refuse(name, f"takes only {', '.join(sorted(REDIS_TLS_OPTIONS))}, and only with rediss.")
    # Left alone, Celery accepts any certificate.
    if tls and options.setdefault("ssl_cert_reqs", "required") not in {"required", "none"}:
        _refuse(name, "takes required or none for ssl_cert_reqs.")
    return url._replace(query=urlencode(options)).geturl()


def _url(name: str, shape: str, *schemes: str) -> SplitResult | None:
    if not (value := _read(name)):
        return None
    with suppress(ValueError):
        if (url := urlsplit(value)).scheme in schemes and url.port != 0:
            return url
    raise ImproperlyConfigured(f"{name} must look like {shape}.")


def _read(name: str) -> str:
    return os.environ.get(name, "").strip()


def _refuse(name: str, cause: str) -> NoReturn:
    raise ImproperlyConfigured(f"{name} {cause}")


def home_folder() -> Path:
    """The folder that holds an installation's own files."""
    named = os.environ.get("MEMEVAL_HOME")
    home = Path(named) if named else user_data_path("memeval")
    try:
        home = home.expanduser().resolve()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", error)
        raise ImproperlyConfigured(f"MEMEVAL_HOME: cannot use {home}: {cause}") from None
    return home


def stored_secret(path: Path) -> str:
    """The secret in a file that only its owner can read, generated on first use."""
    try:
        with FileLock(path.with_suffix(".lock")):
            if not path.exists() or not path.stat().st_size:
                path.touch(mode=0o600)
                path.write_text(secrets.token_urlsafe(50))
            return path.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(f"MEMEVAL_HOME: cannot use {path}: {error.strerror}") from None
