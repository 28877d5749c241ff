"""Bringing the database up to date before a command uses it."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import DatabaseError, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from filelock import FileLock

from annotations.core.errors import Refused
from annotations.core.exporting.atomic_write import atomic_write

MigrationKey = tuple[str, str]

OWN_APPS = {"annotations", "diagnostics"}
SIGNS_OF_USE = ("auth_user", "annotations_study", "diagnostics_judge")
"""Whatever people make hangs on one of these."""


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
        if connection.vendor == "sqlite" and not loader.applied_migrations:
            _create_from_models(loader)
        else:
            call_command("migrate", verbosity=0, skip_checks=True)


def _create_from_models(loader: MigrationLoader) -> None:
    """The tables that migrating would end with. Step by step, SQLite takes 3 s longer.

    A test makes sure that no migration has more to do in an empty database.
    """
    with schema_transaction():
        with connection.schema_editor() as editor:
            for model in apps.get_models():
                if model._meta.can_migrate(connection):
                    editor.create_model(model)
        recorder = MigrationRecorder(connection)
        for app, name in sorted(loader.disk_migrations):
            recorder.record_applied(app, name)
        emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)


@contextmanager
def schema_lock() -> Iterator[None]:
    """The open database, to one process at a time."""
    with FileLock(settings.MEMEVAL_HOME / "migrate.lock", is_singleton=True):
        if connection.vendor == "sqlite":
            # SQLite would let the machine's other users read its sessions and password hashes.
            with suppress(FileExistsError):
                Path(connection.settings_dict["NAME"]).touch(mode=0o600, exist_ok=False)
        else:
            try:
                connection.ensure_connection()
            except (DatabaseError, ImproperlyConfigured) as error:
                cause = " ".join(str(error).split())
                raise ImproperlyConfigured(f"DATABASE_URL: cannot connect: {cause}") from None
        yield


def holds_data() -> bool:
    with connection.cursor() as cursor:
        for table in set(SIGNS_OF_USE) & set(connection.introspection.table_names(cursor)):
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                return True
    return False


def is_behind(loader: MigrationLoader) -> bool:
    return not set(loader.graph.nodes) <= set(loader.applied_migrations)


def unknown_migrations(loader: MigrationLoader, keys: Iterable[MigrationKey]) -> list[str]:
    return sorted(".".join(key) for key in set(keys) - loader.disk_migrations.keys())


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
        with atomic_write(path) as draft, closing(sqlite3.connect(draft)) as copy:
            connection.connection.backup(copy)
    except (OSError, sqlite3.Error) as error:
        raise Refused(
            f"Cannot copy the database to {path.parent}, so it was left as it is: {error}."
        ) from None
    return path
