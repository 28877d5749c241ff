"""A backup is a zip file: `manifest.json`, and for each table its rows as JSON Lines.

It holds the tables as one state of the migrations defines them, and names that state. Any later
version can therefore build those tables, fill them and migrate on, in either kind of database.
"""

import json
import zlib
from contextlib import closing, suppress
from hashlib import file_digest, sha256
from io import BufferedReader
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, is_zipfile

from django.apps import apps
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.core.management.sql import emit_post_migrate_signal
from django.db import DataError, IntegrityError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.state import ProjectState
from django.db.models import Field, Model
from django.utils import timezone
from pydantic import AwareDatetime, BaseModel

from annotations.core.batches import batches
from annotations.core.errors import BadFile, Refused, printable
from annotations.core.exporting.atomic_write import atomic_write
from annotations.selectors.snapshot import snapshot
from annotations.selectors.studies import held_deletions
from annotations.services.bulk import as_json, insert_rows, parameter
from annotations.services.deletion.holding import purge_expired, reserve_held_keys
from memeval_site.operations import database

FORMAT = 1
MANIFEST = "manifest.json"
ROWS = "tables/{}.jsonl"
ROWS_IN_MEMORY = 200
PASSING_APPS = {"axes", "sessions"}
"""Who is signed in, and who failed to, is not worth keeping and not safe to hand around."""
NEWER = "a newer version of MemEval Workbench made this backup; upgrade to restore it"
DAMAGED = "this is not a backup, or it is damaged"
# What `zipfile`, `json` and pydantic raise between them, depending on which byte is wrong.
DAMAGE = (BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError, zlib.error)


class Table(BaseModel):
    name: str
    columns: list[str]
    rows: int
    sha256: str


class Manifest(BaseModel):
    memeval_backup: int
    created_at: AwareDatetime
    migrations: list[database.MigrationKey]
    tables: list[Table]
    deleted: list[str] = []
    """What had been deleted, and is in the backup because it could still be taken back."""

    @property
    def contents(self) -> str:
        """For a terminal: its counts in brackets, then a line for each deletion that it holds."""
        rows = {table.name: table.rows for table in self.tables}
        shown = {
            "accounts": "auth_user",
            "studies": "annotations_study",
            "cases": "annotations_case",
            "labels": "annotations_label",
        }
        counts = ", ".join(f"{what}: {rows.get(name, 0):,}" for what, name in shown.items())
        held = (f"It holds deleted work that can be taken back: {what}." for what in self.deleted)
        return "\n".join([f"({counts}).", *map(printable, held)])


def kept_models(state: ProjectState) -> dict[str, type[Model]]:
    """By table. Being historical, these models have no manager that hides or protects rows."""
    return {
        model._meta.db_table: model
        for model in state.apps.get_models(include_auto_created=True)
        if model._meta.app_label not in PASSING_APPS
        and model._meta.managed
        and not model._meta.proxy
    }


def stored_fields(model: type[Model]) -> dict[str, Field[Any, Any]]:
    """By column."""
    fields = model._meta.local_fields
    return {field.column: field for field in fields if field.column and not field.generated}


def write_backup(path: Path) -> Manifest:
    """Write the database as it is at one moment, without holding anybody up."""
    try:
        if path.exists() and not (path.is_file() and (is_backup(path) or not path.stat().st_size)):
            raise Refused(f"{path} exists and is not a backup. Choose another name.")
        # A scheduled backup that lacks the server's environment finds a new, empty database.
        if is_zipfile(path) and not database.holds_data():
            raise Refused(
                f"This installation is empty, so {path} was left as it is. Check that "
                "MEMEVAL_HOME and DATABASE_URL are the server's."
            )
        with (
            atomic_write(path.resolve()) as draft,
            ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=3) as archive,
        ):
            return _write_database(archive)
    except OSError as error:
        raise Refused(f"Cannot write {path}: {error.strerror}.") from None


def is_backup(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return b'"memeval_backup"' in archive.read(MANIFEST)
    except (BadZipFile, KeyError):
        return False


def _write_database(archive: ZipFile) -> Manifest:
    purge_expired()
    loader = MigrationLoader(connection)
    models = kept_models(loader.project_state())
    with snapshot():
        manifest = Manifest(
            memeval_backup=FORMAT,
            created_at=timezone.now(),
            migrations=sorted(key for key in loader.graph.nodes if key[0] not in PASSING_APPS),
            tables=[_write_table(archive, name, models[name]) for name in sorted(models)],
            deleted=[f"{each} ({each.study_slug})" for each in held_deletions()],
        )
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def _write_table(archive: ZipFile, name: str, model: type[Model]) -> Table:
    fields = stored_fields(model)
    rows = model._base_manager.order_by("pk").values_list(*(f.attname for f in fields.values()))
    digest, count = sha256(), 0
    with (
        archive.open(ROWS.format(name), "w", force_zip64=True) as member,
        # Its cursor has to close before the snapshot ends, also when the disk fills up.
        closing(row for row in rows.iterator(ROWS_IN_MEMORY)) as stream,
    ):
        for row in stream:
            member.write(line := as_json(row) + b"\n")
            digest.update(line)
            count += 1
    return Table(name=name, columns=list(fields), rows=count, sha256=digest.hexdigest())


def restore_backup(path: Path, *, replace: bool) -> tuple[Manifest, Path | None]:
    """Do it and any upgrade in one transaction. The path is a copy of the replaced database."""
    archive, manifest = _open(path)
    with archive, database.schema_lock():
        keep_copy = replace and connection.vendor == "sqlite" and database.holds_data()
        copy = database.copy_embedded_database("restore") if keep_copy else None
        with database.schema_transaction():
            if not replace and database.holds_data():
                raise Refused(
                    "This installation already holds data. Back it up, then add --replace to "
                    "put the backup in its place."
                )
            _drop_tables()
            _load(archive, manifest.tables, _migrate_to(manifest.migrations))
            executor = MigrationExecutor(connection, _settle_constraints)
            executor.migrate(executor.loader.graph.leaf_nodes())
            emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)
            reserve_held_keys()
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("ANALYZE")
    return manifest, copy


def _open(path: Path) -> tuple[ZipFile, Manifest]:
    """A backup that is known to this version, and has been read to its end and found whole."""
    try:
        archive = ZipFile(path)
        fields = json.loads(archive.read(MANIFEST))
        if fields["memeval_backup"] > FORMAT:
            raise BadFile(str(path), "", NEWER)
        manifest = Manifest.model_validate(fields)
    except DAMAGE as error:
        cause = isinstance(error, OSError) and error.filename and error.strerror
        raise BadFile(str(path), "", f"cannot be read: {cause}" if cause else DAMAGED) from None
    if unknown := database.unknown_migrations(MigrationLoader(None), manifest.migrations):
        raise BadFile(str(path), f"migration {unknown[0]!r}", NEWER)
    for table in manifest.tables:
        with suppress(*DAMAGE), archive.open(ROWS.format(table.name)) as member:
            if file_digest(member, "sha256").hexdigest() == table.sha256:  # type: ignore[call-overload]
                continue
        raise BadFile(str(path), table.name, "the backup is damaged: checksums differ")
    return archive, manifest


def _drop_tables() -> None:
    """Ours, of whatever version, and no others that share the database."""
    prefixes = tuple(model._meta.db_table.partition("_")[0] + "_" for model in apps.get_models())
    with connection.schema_editor() as editor:
        for table in connection.introspection.table_names():
            if table.startswith(prefixes):
                editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})


def _migrate_to(recorded: list[database.MigrationKey]) -> ProjectState:
    executor = MigrationExecutor(connection, _settle_constraints)
    whole = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [step for step in whole if (step[0].app_label, step[0].name) in recorded]
    return executor.migrate(recorded, plan=plan)


def _settle_constraints(action: str, *details: object) -> None:
    """Do after each migration what its commit would: run pending checks, and defer new ones."""
    if action == "apply_success" and connection.vendor == "postgresql":
        connection.check_constraints()


def _load(archive: ZipFile, tables: list[Table], state: ProjectState) -> None:
    name, models = str(archive.filename), kept_models(state)
    expected = {table: sorted(stored_fields(model)) for table, model in models.items()}
    if expected != {table.name: sorted(table.columns) for table in tables}:
        raise BadFile(name, "", "its tables are not those of the migrations that it names")
    for table in tables:
        try:
            _load_table(archive, table, models[table.name])
        except (DataError, IntegrityError, ValidationError, ValueError) as error:
            raise BadFile(name, table.name, f"a row cannot be stored: {error}") from None
    try:
        connection.check_constraints()
    except IntegrityError as error:
        raise BadFile(name, "", f"a row refers to a missing one: {error}") from None
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _load_table(archive: ZipFile, table: Table, model: type[Model]) -> None:
    """In plain SQL, because the ORM would give `auto_now` columns the present time."""
    fields = [stored_fields(model)[column] for column in table.columns]
    # A migration may have made rows of its own, which the backup has as well.
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {connection.ops.quote_name(table.name)}")
    with archive.open(ROWS.format(table.name)) as member:
        for lines in batches(BufferedReader(member), ROWS_IN_MEMORY):  # type: ignore[type-var]
            rows = (zip(fields, json.loads(line), strict=True) for line in lines)
            insert_rows(model, [{f.name: parameter(f, value) for f, value in row} for row in rows])
