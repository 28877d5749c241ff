"""The entry point of `memeval` and `manage.py`."""

import gc
import os
import sys
import textwrap
from importlib import metadata
from io import TextIOWrapper

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import DatabaseError, InterfaceError, OperationalError

from annotations.core.errors import Refused
from memeval_site.home import home_folder
from memeval_site.operations.database import OWN_APPS, prepare_database
from memeval_site.operations.outages import outage_behind

WITHOUT_DATABASE = {
    "capture",
    "check",
    "help",
    "makemigrations",
    "migrate",
    "restore",
    "showmigrations",
}
FIRST_STEPS = ["demo", "serve", "add_user", "import_traces"]


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        # A redirected result is UTF-8 on any machine, and a terminal shows what it can.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    try:
        _run(sys.argv[1:] or ["help"])
    except (ImproperlyConfigured, Refused) as error:
        sys.exit(str(error))
    except (DatabaseError, InterfaceError, OSError) as error:
        if outage := outage_behind(error):
            sys.exit(f"{outage} ({' '.join(str(error).split())})")
        # A damaged file raises the base class itself. The other subclasses are bugs.
        if type(error) in (DatabaseError, OperationalError):
            sys.exit(f"The database cannot be used: {error}")
        raise
    except KeyboardInterrupt:
        sys.exit(130)


def _run(arguments: list[str]) -> None:
    command = arguments[0]
    if command in ("version", "--version"):
        sys.stdout.write(f"{_version()}\n")
        return
    if command == "demo":
        _isolate_demo()
    # What loads now stays for good, so searching it for garbage would slow each start by a third.
    gc.disable()
    django.setup()
    gc.freeze()
    gc.enable()
    if arguments in (["help"], ["--help"], ["-h"]):
        sys.stdout.write(_overview())
        return
    if command not in {*get_commands(), "help"}:
        sys.stderr.write(f"There is no command {command!r}.\n\n{_overview()}")
        sys.exit(2)
    asks_for_help = {"-h", "--help"} & set(arguments)
    if command in get_commands() and command not in WITHOUT_DATABASE and not asks_for_help:
        prepare_database()
    execute_from_command_line()


def _version() -> str:
    try:
        return f"MemEval Workbench {metadata.version('memeval-workbench')}"
    except metadata.PackageNotFoundError:
        return "MemEval Workbench, from a checkout that is not installed"


def _overview() -> str:
    own = {name: app for name, app in get_commands().items() if app in {*OWN_APPS, "memeval_site"}}
    lines = ["usage: memeval COMMAND [options]", ""]
    for name in [*FIRST_STEPS, *sorted(own.keys() - FIRST_STEPS)]:
        purpose = load_command_class(own[name], name).help
        lines += textwrap.wrap(
            purpose, 100, initial_indent=f"  {name:<18}", subsequent_indent=" " * 20
        )
    lines += [
        "",
        "`memeval COMMAND --help` shows a command's options.",
        "Django's own commands work too; `memeval help --commands` lists them all.",
    ]
    return "\n".join(lines) + "\n"


def _isolate_demo() -> None:
    """Give the demo its own folder and database, whatever the environment points at."""
    home = home_folder() / "demo"
    for name in list(os.environ):
        if name in {"DATABASE_URL", "REDIS_URL"} or name.startswith("MEMEVAL_"):
            del os.environ[name]
    os.environ.update(MEMEVAL_HOME=str(home), MEMEVAL_SESSION_COOKIE="memeval_demo_session")
