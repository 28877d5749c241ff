import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex


@contextmanager
def atomic_write(path: Path, *, private: bool = True) -> Iterator[Path]:
    """An empty file that takes the path's place once it is whole and on the disk."""
    draft = path.with_name(f".memeval-{token_hex(8)}.part")
    draft.touch(mode=0o600 if private else 0o666, exist_ok=False)
    try:
        if not private and path.exists():
            draft.chmod(path.stat().st_mode)
        yield draft
        _flush(draft, os.O_RDWR)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    # Windows and some network file systems cannot flush a folder.
    with suppress(OSError):
        _flush(path.parent, os.O_RDONLY)


def _flush(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
