"""The entry point of `memeval` and `manage.py`."""

import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError

from memeval_site.database import prepare_database
from memeval_site.home import home_folder

WITHOUT_DATABASE = {"capture", "check", "help", "makemigrations", "migrate", "showmigrations"}


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    try:
        if command == "demo":
            _isolate_demo()
        django.setup()
        asks_for_help = command.startswith("-") or {"-h", "--help"} & set(sys.argv)
        if command not in WITHOUT_DATABASE and not asks_for_help:
            prepare_database()
        execute_from_command_line()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except OperationalError as error:
        sys.exit(f"The database cannot be used: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _isolate_demo() -> None:
    """Give the demo its own folder and database, whatever the environment points at."""
    home = home_folder() / "demo"
    for name in list(os.environ):
        if name in {"DATABASE_URL", "REDIS_URL"} or name.startswith("MEMEVAL_"):
            del os.environ[name]
    os.environ.update(MEMEVAL_HOME=str(home), MEMEVAL_SESSION_COOKIE="memeval_demo_session")
