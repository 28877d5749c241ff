import json
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from io import BufferedReader
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.db.migrations.loader import MigrationLoader

from annotations.core.errors import BadFile
from memeval_site.operations.backups.format import FORMAT, MANIFEST, Manifest, Table, member_of
from memeval_site.operations.database import unknown_migrations

NEWER = "a newer version of MemEval Workbench made this backup; upgrade to restore it"
DAMAGED = "this is not a backup, or it is damaged"
# What `zipfile`, `json` and pydantic raise between them, depending on which byte is wrong.
DAMAGE = (BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError, zlib.error)


@dataclass(frozen=True)
class Backup:
    name: str
    manifest: Manifest
    archive: ZipFile

    def lines(self, table: Table) -> Iterator[bytes]:
        with self.archive.open(member_of(table.name)) as member:
            yield from BufferedReader(member)  # type: ignore[type-var]


@contextmanager
def verified_backup(path: Path) -> Iterator[Backup]:
    """The backup, once all of it has been read and found whole, and known to this version."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise BadFile(str(path), "", f"cannot be read: {error.strerror}") from None
        try:
            archive = stack.enter_context(ZipFile(file))
            backup = Backup(str(path), _read_manifest(path, archive), archive)
        except DAMAGE:
            raise BadFile(str(path), "", DAMAGED) from None
        for table in backup.manifest.tables:
            if not _is_whole(backup, table):
                raise BadFile(backup.name, table.name, "the backup is damaged: checksums differ")
        yield backup


def _read_manifest(path: Path, archive: ZipFile) -> Manifest:
    fields = json.loads(archive.read(MANIFEST))
    if fields["memeval_backup"] > FORMAT:
        raise BadFile(str(path), "", NEWER)
    manifest = Manifest.model_validate(fields)
    if unknown := unknown_migrations(MigrationLoader(None), manifest.migrations):
        raise BadFile(str(path), f"migration {unknown[0]!r}", NEWER)
    return manifest


def _is_whole(backup: Backup, table: Table) -> bool:
    digest, count = sha256(), 0
    try:
        for line in backup.lines(table):
            digest.update(line)
            count += 1
    except DAMAGE:
        return False
    return (digest.hexdigest(), count) == (table.sha256, table.rows)
