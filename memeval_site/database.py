"""Bringing the database up to date before a command uses it."""

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock


def prepare_database() -> None:
    """Migrate the embedded database, or an empty shared one.

    A shared database that is in use is upgraded only on request: other processes may still be
    running the old code.
    """
    with FileLock(settings.MEMEVAL_HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return
        if connection.vendor != "sqlite" and executor.loader.applied_migrations:
            raise ImproperlyConfigured(
                "The database at DATABASE_URL is from an older version. Run `memeval migrate`."
            )
        call_command("migrate", verbosity=0, skip_checks=True)
