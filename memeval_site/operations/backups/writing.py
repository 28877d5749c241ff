from contextlib import closing
from hashlib import sha256
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, is_zipfile

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model
from django.utils import timezone

from annotations.core.errors import Refused
from annotations.core.exporting.atomic_write import atomic_write
from annotations.selectors.deletions import held_deletions
from annotations.selectors.snapshot import snapshot
from annotations.services.deletion.holding import purge_expired
from memeval_site.operations.backups.format import (
    FORMAT,
    MANIFEST,
    PASSING_APPS,
    ROWS_IN_MEMORY,
    Manifest,
    Table,
    kept_models,
    line_of,
    member_of,
    stored_fields,
)
from memeval_site.operations.database import holds_data


def write_backup(path: Path) -> Manifest:
    """Write the database as it is at one moment, without holding anybody up."""
    try:
        if path.exists() and not (path.is_file() and (is_backup(path) or not path.stat().st_size)):
            raise Refused(f"{path} exists and is not a backup. Choose another name.")
        # A scheduled backup that lacks the server's environment finds a new, empty database.
        if is_zipfile(path) and not holds_data():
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
        archive.open(member_of(name), "w", force_zip64=True) as member,
        # Its cursor has to close before the snapshot ends, also when the disk fills up.
        closing(row for row in rows.iterator(ROWS_IN_MEMORY)) as stream,
    ):
        for line in map(line_of, stream):
            member.write(line)
            digest.update(line)
            count += 1
    return Table(name=name, columns=list(fields), rows=count, sha256=digest.hexdigest())
