"""The entry point of `memeval` and `manage.py`. It loads only what the command needs."""

import ast
import gc
import os
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path

WITHOUT_SETTINGS = {"compare", "diagnose"}
WITHOUT_DATABASE = {
    "capture",
    "check",
    "help",
    "makemigrations",
    "migrate",
    "restore",
    "showmigrations",
}
APPS = ("annotations", "diagnostics", "memeval_site")
FIRST_STEPS = ["demo", "diagnose", "compare", "serve", "add_user", "import_traces"]


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        # A redirected result is UTF-8 on any machine, and a terminal shows what it can.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    try:
        match sys.argv[1:]:
            case [] | ["help" | "--help" | "-h"]:
                sys.stdout.write(overview())
            case ["version" | "--version", *_]:
                sys.stdout.write(f"{_version()}\n")
            case [command, *_] if command in WITHOUT_SETTINGS:
                _run_alone(command)
            case arguments:
                with _explaining_failures():
                    _run(arguments)
    except KeyboardInterrupt:
        sys.stderr.write("The command was interrupted.\n")
        sys.exit(130)


def _run_alone(command: str) -> None:
    """The site's own settings would create its folder and its secret."""
    from django.conf import settings

    settings.configure(USE_I18N=False)
    with _loading():
        module = import_module(f"diagnostics.management.commands.{command}")
    module.Command().run_from_argv(sys.argv)


def _run(arguments: list[str]) -> None:
    command = arguments[0]
    if command == "demo":
        _isolate_demo()
    with _loading():
        import django
        from django.core.management import execute_from_command_line, get_commands

        from memeval_site.operations.database import prepare_database

        django.setup()
    if command not in {*get_commands(), "help"}:
        sys.stderr.write(f"There is no command {command!r}.\n\n{overview()}")
        sys.exit(2)
    asks_for_help = {"-h", "--help"} & set(arguments)
    if command not in WITHOUT_DATABASE and not asks_for_help:
        prepare_database()
    execute_from_command_line()


@contextmanager
def _loading() -> Iterator[None]:
    """What loads now stays for good, so searching it for garbage would slow a start by a third."""
    gc.disable()
    yield
    gc.freeze()
    # By default, a sixth of a large report's time goes to searching its rows for garbage.
    gc.set_threshold(20_000, 50)
    gc.enable()


@contextmanager
def _explaining_failures() -> Iterator[None]:
    from django.core.exceptions import ImproperlyConfigured
    from django.db import DatabaseError, InterfaceError, OperationalError

    from annotations.core.errors import Refused
    from memeval_site.operations.outages import outage_behind

    try:
        yield
    except (ImproperlyConfigured, Refused) as error:
        sys.exit(str(error))
    except (DatabaseError, InterfaceError, OSError) as error:
        if outage := outage_behind(error):
            sys.exit(f"{outage} ({' '.join(str(error).split())})")
        # A damaged file raises the base class itself. The other subclasses are bugs.
        if type(error) in (DatabaseError, OperationalError):
            sys.exit(f"The database cannot be used: {error}")
        raise


def _version() -> str:
    from importlib import metadata

    try:
        return f"MemEval Workbench {metadata.version('memeval-workbench')}"
    except metadata.PackageNotFoundError:
        return "MemEval Workbench, from a checkout that is not installed"


def _isolate_demo() -> None:
    """Give the demo its own folder and database, whatever the environment points at."""
    from memeval_site.environment import home_folder

    home = home_folder() / "demo"
    for name in list(os.environ):
        if name in {"DATABASE_URL", "REDIS_URL"} or name.startswith("MEMEVAL_"):
            del os.environ[name]
    os.environ.update(MEMEVAL_HOME=str(home), MEMEVAL_SESSION_COOKIE="memeval_demo_session")


def overview() -> str:
    """The list of commands. It reads their source, since loading them all takes a second."""
    root = Path(__file__).resolve().parent.parent
    files = (path for app in APPS for path in (root / app).glob("management/commands/[a-z]*.py"))
    own = {path.stem: _help(path) for path in files}
    lines = ["usage: memeval COMMAND [options]", ""]
    for name in [*FIRST_STEPS, *sorted(own.keys() - FIRST_STEPS)]:
        lines += textwrap.wrap(
            own[name], 100, initial_indent=f"  {name:<18}", subsequent_indent=" " * 20
        )
    lines += [
        "",
        "`memeval COMMAND --help` shows a command's options.",
        "Django's own commands work too; `memeval help --commands` lists them all.",
    ]
    return "\n".join(lines) + "\n"


def _help(path: Path) -> str:
    nodes = ast.walk(ast.parse(path.read_bytes()))
    lines = (node for node in nodes if isinstance(node, ast.Assign))
    value = next(line.value for line in lines if ast.unparse(line.targets[0]) == "help")
    return str(ast.literal_eval(value))
