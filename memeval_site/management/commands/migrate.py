from typing import Any

from django.core.management.commands import migrate
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from annotations.services.deletion.holding import reserve_held_keys
from memeval_site.operations import database


class Command(migrate.Command):
    help = "Bring the database up to this version. The embedded one is copied first."

    def execute(self, *args: Any, **options: Any) -> str | None:
        with database.schema_lock():
            return super().execute(*args, **options)

    def handle(self, *args: Any, **options: Any) -> None:
        loader = MigrationLoader(connection)
        database.refuse_newer_database(loader)
        only_looking = options["plan"] or options["check_unapplied"]
        changing = not only_looking and (database.is_behind(loader) or options["migration_name"])
        if connection.vendor != "sqlite" or not changing:
            super().handle(*args, **options)
            return
        if loader.applied_migrations:
            copy = database.copy_embedded_database("migrate")
            self.stderr.write(f"The database as it was is in {copy}.", self.style.WARNING)
        # Django records a migration after committing it, and a kill can fall in between.
        with database.schema_transaction():
            super().handle(*args, **options)
            if not database.is_behind(MigrationLoader(connection)):
                reserve_held_keys()
