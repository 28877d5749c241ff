"""Bringing the database up to date before a command uses it."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone
from filelock import FileLock

from annotations.core.errors import Refused
from memeval_site.drafts import draft_of

MigrationKey = tuple[str, str]

OWN_APPS = {"annotations", "diagnostics"}


def prepare_database() -> None:
    """Migrate the embedded database, or an empty shared one.

    A shared database that is in use is upgraded only on request: other processes may still be
    running the old code.
    """
    with schema_lock():
        loader = MigrationLoader(connection)
        refuse_newer_database(loader)
        if not is_behind(loader):
            return
        if connection.vendor != "sqlite" and loader.applied_migrations:
            raise ImproperlyConfigured(
                "The database at DATABASE_URL is from an older version. Run `memeval migrate`."
            )
        call_command("migrate", verbosity=0, skip_checks=True)


def schema_lock() -> FileLock:
    return FileLock(settings.MEMEVAL_HOME / "migrate.lock", is_singleton=True)


def is_behind(loader: MigrationLoader) -> bool:
    return not set(loader.graph.nodes) <= set(loader.applied_migrations)


def unknown_migrations(loader: MigrationLoader, keys: Iterable[MigrationKey]) -> list[str]:
    known = set(loader.disk_migrations)
    known.update(*(migration.replaces for migration in loader.disk_migrations.values()))
    return sorted(".".join(key) for key in keys if key not in known)


def refuse_newer_database(loader: MigrationLoader) -> None:
    own = [key for key in loader.applied_migrations if key[0] in OWN_APPS]
    if unknown := unknown_migrations(loader, own):
        raise ImproperlyConfigured(
            f"The database is from a newer version of MemEval Workbench (it has {unknown[0]}). "
            "Upgrade, or restore a backup that this version made."
        )


@contextmanager
def schema_transaction() -> Iterator[None]:
    """A transaction that may change tables, which SQLite allows only with foreign keys off."""
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield


def copy_embedded_database(occasion: str) -> Path:
    """A whole and consistent copy, even while the database is in use."""
    name = f"before-{occasion}-{timezone.now():%Y%m%d-%H%M%S-%f}.sqlite3"
    path = Path(settings.MEMEVAL_HOME, "copies", name)
    connection.ensure_connection()
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with draft_of(path) as draft, closing(sqlite3.connect(draft)) as copy:
            connection.connection.backup(copy)
    except (OSError, sqlite3.Error) as error:
        raise Refused(
            f"Cannot copy the database to {path.parent}, so it was left as it is: {error}."
        ) from None
    return path
