"""The folder that holds an installation's own files."""

import os
import secrets
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from platformdirs import user_data_path


def home_folder() -> Path:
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
