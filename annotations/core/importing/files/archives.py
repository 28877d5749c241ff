"""Zip archives, which is what xlsx workbooks are."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO
from zipfile import BadZipFile, ZipFile

from annotations.core.importing.files import limits
from annotations.core.importing.files.source import Source


@contextmanager
def open_archive(source: Source) -> Iterator[IO[bytes]]:
    """The archive as a seekable file, once its contents are known to be within the limit."""
    too_large = source.bad(
        f"it unpacks to more than the limit of {limits.size(limits.ARCHIVE_BYTES)}; save it as CSV"
    )
    with TemporaryFile() as copy:
        for chunk in source.chunks():
            copy.write(chunk)
            if copy.tell() > limits.ARCHIVE_BYTES:
                raise too_large
        try:
            with ZipFile(copy) as archive:
                # zipfile stops at a member's declared size, so the declaration can be trusted.
                unpacked = sum(member.file_size for member in archive.infolist())
        except (BadZipFile, NotImplementedError, OSError, ValueError):
            raise source.bad("the archive is damaged or stops short") from None
        if unpacked > limits.ARCHIVE_BYTES:
            raise too_large
        copy.seek(0)
        yield copy
