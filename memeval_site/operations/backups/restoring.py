from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.core.management.sql import emit_post_migrate_signal
from django.db import DataError, IntegrityError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.state import ProjectState
from django.db.models import Model

from annotations.core.errors import BadFile, Refused
from annotations.services.deletion.holding import reserve_held_keys
from memeval_site.operations.backups.format import (
    ROWS_IN_MEMORY,
    Manifest,
    Table,
    kept_models,
    parameters_of,
    stored_fields,
)
from memeval_site.operations.backups.reading import Backup, verified_backup
from memeval_site.operations.database import (
    MigrationKey,
    copy_embedded_database,
    holds_data,
    schema_lock,
    schema_transaction,
)


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    copy: Path | None
    """Of the embedded database that was replaced."""


def restore_backup(path: Path, *, replace: bool) -> Restored:
    """Make the database the backup's, in one transaction that includes any upgrade."""
    with verified_backup(path) as backup, schema_lock():
        keep_copy = replace and connection.vendor == "sqlite" and holds_data()
        copy = copy_embedded_database("restore") if keep_copy else None
        with schema_transaction():
            if not replace and holds_data():
                raise Refused(
                    "This installation already holds data. Back it up, then add --replace to "
                    "put the backup in its place."
                )
            _drop_tables()
            _load(backup, _migrate_to(backup.manifest.migrations))
            _migrate_on()
            reserve_held_keys()
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("ANALYZE")
    return Restored(backup.manifest, copy)


def _drop_tables() -> None:
    """Ours, of whatever version, and no others that share the database."""
    prefixes = tuple(model._meta.db_table.partition("_")[0] + "_" for model in apps.get_models())
    with connection.schema_editor() as editor:
        for table in connection.introspection.table_names():
            if table.startswith(prefixes):
                editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})


def _migrate_to(recorded: list[MigrationKey]) -> ProjectState:
    executor = MigrationExecutor(connection, _settle_constraints)
    if not set(recorded) <= set(executor.loader.graph.nodes):
        # Some have been squashed since, and only the originals stop at the recorded state.
        executor.loader = MigrationLoader(connection, replace_migrations=False)
    whole = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [step for step in whole if (step[0].app_label, step[0].name) in recorded]
    return executor.migrate(recorded, plan=plan)


def _migrate_on() -> None:
    executor = MigrationExecutor(connection, _settle_constraints)
    executor.migrate(executor.loader.graph.leaf_nodes())
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)


def _settle_constraints(action: str, *details: object) -> None:
    """Do after each migration what its commit would: run pending checks, and defer new ones."""
    if action == "apply_success" and connection.vendor == "postgresql":
        connection.check_constraints()


def _load(backup: Backup, state: ProjectState) -> None:
    models = kept_models(state)
    expected = {name: sorted(stored_fields(model)) for name, model in models.items()}
    if expected != {table.name: sorted(table.columns) for table in backup.manifest.tables}:
        raise BadFile(backup.name, "", "its tables are not those of the migrations that it names")
    for table in backup.manifest.tables:
        try:
            _load_table(backup, table, models[table.name])
        except (DataError, IntegrityError, ValidationError, ValueError) as error:
            raise BadFile(backup.name, table.name, f"a row cannot be stored: {error}") from None
    try:
        connection.check_constraints()
    except IntegrityError as error:
        raise BadFile(backup.name, "", f"a row refers to a missing one: {error}") from None
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _load_table(backup: Backup, table: Table, model: type[Model]) -> None:
    """In plain SQL, because the ORM would give `auto_now` columns the present time."""
    quote = connection.ops.quote_name
    fields = [stored_fields(model)[column] for column in table.columns]
    columns, places = ", ".join(map(quote, table.columns)), ", ".join(["%s"] * len(fields))
    insert = f"INSERT INTO {quote(table.name)} ({columns}) VALUES ({places})"
    rows = (parameters_of(line, fields) for line in backup.lines(table))
    with connection.cursor() as cursor:
        # A migration may have made rows of its own, which the backup has as well.
        cursor.execute(f"DELETE FROM {quote(table.name)}")
        while batch := list(islice(rows, ROWS_IN_MEMORY)):
            cursor.executemany(insert, batch)
