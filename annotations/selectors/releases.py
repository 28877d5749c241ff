"""What a release froze. All of it is read from the stored CSV."""

import gzip
from collections.abc import Iterator
from io import BytesIO, TextIOWrapper

from annotations.core.errors import Refused
from annotations.core.exporting.tables.rows import ExportedGold, read_gold_csv
from annotations.core.exporting.tables.writers import drain
from annotations.models import Release, Study


def find_release(study: Study, name: str) -> Release:
    if release := study.releases.filter(name=name).first():
        return release
    known = ", ".join(study.releases.values_list("name", flat=True)) or "none"
    raise Refused(f"The study {study.slug!r} has no release {name!r}. Its releases: {known}.")


def release_chunks(release: Release) -> Iterator[bytes]:
    return drain(_unpacked(release))


def release_rows(release: Release) -> Iterator[ExportedGold]:
    with TextIOWrapper(_unpacked(release), encoding="utf-8", newline="") as lines:
        yield from read_gold_csv(lines)


def _unpacked(release: Release) -> gzip.GzipFile:
    return gzip.GzipFile(fileobj=BytesIO(release.gzipped_csv))
