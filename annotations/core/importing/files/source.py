"""A user's file, and its bytes."""

import gzip
import stat
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from annotations.core.errors import BadFile
from annotations.core.importing.files import limits

Progress = Callable[[int], None]
"""Told how many of the file's bytes, as they lie on disk, have been read so far."""

CHUNK_BYTES = 1 << 18
GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Source:
    """A file that can be read any number of times."""

    path: Path
    name: str
    """What messages call it. An upload's name is not its path."""
    progress: Progress | None = None

    @classmethod
    def at(
        cls, path: Path, *, name: str | None = None, progress: Progress | None = None
    ) -> "Source":
        return cls(path, name or str(path), progress)

    def quietly(self) -> "Source":
        """The same file, for a look ahead that should not move the progress bar."""
        return Source(self.path, self.name)

    def after(self, bytes_read: int) -> "Source":
        """The same file, with its progress counted on from that of the files before it."""
        if (progress := self.progress) is None:
            return self
        return Source(self.path, self.name, lambda count: progress(bytes_read + count))

    def bad(self, cause: str, place: str = "") -> BadFile:
        return BadFile(self.name, place, cause)

    def exists(self) -> bool:
        with self._explaining():
            return self.path.exists()

    def is_folder(self) -> bool:
        with self._explaining():
            return self.path.is_dir()

    def size(self) -> int:
        """How many bytes the file has on disk."""
        with self._explaining():
            return self.path.stat().st_size

    def head(self) -> bytes:
        """The first unpacked bytes, to tell what kind of file this is."""
        return next(self.quietly().chunks(), b"")

    def chunks(self) -> Generator[bytes, None, None]:
        """The content, unpacked if it is gzip."""
        with self._explaining():
            self._check_size()
            yield from self._read()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except EOFError:
            raise self.bad("the gzip data stops short; copy or download the file again") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise self.bad(f"the gzip data is damaged ({error})") from None
        except FileNotFoundError:
            raise self.bad("there is no such file") from None
        except OSError as error:
            raise self.bad(f"it cannot be read ({error.strerror or error})") from None

    def _check_size(self) -> None:
        status = self.path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise self.bad("this is a folder; name the files in it")
        if not stat.S_ISREG(status.st_mode):
            raise self.bad("this is a pipe or a device; save its content to a file first")
        if status.st_size > limits.FILE_BYTES:
            raise self.bad(
                f"the file is larger than the limit of {limits.size(limits.FILE_BYTES)}; split it"
            )

    def _read(self) -> Generator[bytes, None, None]:
        with self.path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file
            unpacked = 0
            while chunk := stream.read(CHUNK_BYTES):
                unpacked += len(chunk)
                self._check_growth(file.tell(), unpacked)
                if self.progress:
                    self.progress(file.tell())
                yield chunk

    def _check_growth(self, packed: int, unpacked: int) -> None:
        if unpacked > limits.UNPACKED_BYTES:
            raise self.bad(
                f"it unpacks to more than the limit of {limits.size(limits.UNPACKED_BYTES)}; "
                "split it"
            )
        if unpacked > max(limits.RATIO_FREE_BYTES, packed * limits.PACKING_RATIO):
            raise self.bad(
                f"it unpacks to more than the limit of {limits.PACKING_RATIO} times its size; "
                "if that is right, unpack it first"
            )
