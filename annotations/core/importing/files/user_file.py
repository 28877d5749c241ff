"""A user's file: its bytes, and its text with a line feed for each line end."""

import codecs
import gzip
import json
import re
import sys
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from io import SEEK_END, BufferedReader, IncrementalNewlineDecoder, StringIO
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from annotations.core.errors import BadFile
from annotations.core.importing.files import limits

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

Progress = Callable[[int], None]
"""Told how many of the file's bytes, as they lie on disk, have been read so far."""
Chunk = tuple[bytes, int]
"""Unpacked bytes, and the progress that they make."""

CHUNK_BYTES = 1 << 18
GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"
SAMPLE = re.compile(r"samples/.+\.json")
DATA_FILE = re.compile(r"[^.~].*\.(?:(?:nd)?jsonl?|[ct]sv|xlsx|eval)(?:\.gz)?", re.IGNORECASE)

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
PACKED = {
    ZIP: "a zip archive or a workbook",
    b"\xd0\xcf\x11\xe0": "an old Office document",
    b"\x1f\x8b": "a gzip file inside a gzip file",
    b"BZh9": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"PAR1": "a Parquet file",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"GIF8": "a GIF image",
    b"%PDF-": "a PDF document",
}


@dataclass(frozen=True, eq=False)
class UserFile:
    """A file that can be read any number of times."""

    path: Path
    name: str
    """What messages call it. An upload's name is not its path."""
    progress: Progress | None = None
    _looks_ahead: bool = False
    _begun: list[tuple[list[Chunk], Iterator[Chunk]]] = field(default_factory=list)
    """What a look ahead has read, and the rest of the open file. Copies share it."""

    @classmethod
    def at(
        cls, path: Path, *, name: str | None = None, progress: Progress | None = None
    ) -> "UserFile":
        return cls(path, name or str(path), progress)

    def ahead(self) -> "UserFile":
        """The same file, for a look at its start. The next reading goes on from there."""
        return replace(self, progress=None, _looks_ahead=True)

    def close(self) -> None:
        """Let go of what a look ahead holds."""
        self._begun.clear()

    def quietly(self) -> "UserFile":
        """The same file, for a reading that should not move the progress bar."""
        return replace(self, progress=None)

    def after(self, bytes_read: int) -> "UserFile":
        """The same file, with its progress counted on from that of the files before it."""
        if (progress := self.progress) is None:
            return self
        return replace(self, progress=lambda read: progress(bytes_read + read))

    def bad(self, cause: str, place: str = "") -> BadFile:
        return BadFile(self.name, place, cause)

    def too_large(self, limit: str) -> BadFile:
        return self.bad(f"it unpacks to more than the limit of {limit}")

    def files(self) -> list["UserFile"]:
        """Those in this folder that could hold records."""
        with self._explaining():
            names = sorted(filter(DATA_FILE.fullmatch, (each.name for each in self.path.iterdir())))
        folder = self.name.rstrip("/")
        return [UserFile(self.path / name, f"{folder}/{name}", self.progress) for name in names]

    def is_folder(self) -> bool:
        with self._explaining():
            return self.path.is_dir()

    def size(self) -> int:
        """How many bytes the file has on disk."""
        with self._explaining():
            return self.path.stat().st_size

    def head(self) -> bytes:
        """The first unpacked bytes, to tell what kind of file this is."""
        return next(self.ahead().chunks(), b"")

    def chunks(self) -> Generator[bytes, None, None]:
        """The content, unpacked if it is gzip."""
        if not self._begun:
            self._begun.append(([], self._read()))
        for chunk, read in self._look_ahead() if self._looks_ahead else self._go_on():
            if self.progress:
                self.progress(read)
            yield chunk

    def _go_on(self) -> Iterator[Chunk]:
        kept, rest = self._begun.pop()
        while kept:
            yield kept.pop(0)
        yield from rest

    def _look_ahead(self) -> Iterator[Chunk]:
        kept, rest = self._begun[0]
        try:
            for number in count():
                kept += islice(rest, max(number + 1 - len(kept), 0))
                if number == len(kept):
                    return
                yield kept[number]
        except BadFile:
            # The next reading must meet the fault too.
            self.close()
            raise

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except EOFError:
            raise self.bad("the gzip data stops short; copy or download the file again") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise self.bad(f"the gzip data is damaged ({error})") from None
        except (zipfile.BadZipFile, ZstdError, RuntimeError, UnicodeDecodeError):
            raise self.bad("the archive is damaged or stops short") from None
        except FileNotFoundError:
            raise self.bad("there is no such file") from None
        except OSError as error:
            raise self.bad(f"it cannot be read ({error.strerror or error})") from None

    def _read(self) -> Iterator[Chunk]:
        if self.is_folder():
            raise self.bad("this is a folder; name the files in it")
        if self.size() > limits.FILE_BYTES:
            most = limits.size(limits.FILE_BYTES)
            raise self.bad(f"the file is larger than the limit of {most}; split it")
        if not self.path.is_file():
            raise self.bad("this is a pipe or a device; save its content to a file first")
        unpacked = 0
        with self._explaining(), self.path.open("rb") as file:
            for chunk in _pieces(file):
                if (unpacked := unpacked + len(chunk)) > limits.UNPACKED_BYTES:
                    raise self.too_large(f"{limits.size(limits.UNPACKED_BYTES)}; split it")
                if unpacked > max(limits.RATIO_FREE_BYTES, file.tell() * limits.PACKING_RATIO):
                    ratio = f"{limits.PACKING_RATIO} times its size"
                    raise self.too_large(f"{ratio}; if that is right, unpack it first")
                yield chunk, file.tell()


def _pieces(file: BufferedReader) -> Iterator[bytes]:
    """An inspect_ai log is a zip archive with a file for each sample. It becomes one JSON array."""
    if file.peek(4).startswith(ZIP):
        archive = zipfile.ZipFile(file)
        samples = [each for each in archive.infolist() if SAMPLE.fullmatch(each.filename)]
        for number, sample in enumerate(samples):
            yield b"," if number else b"["
            yield from iter(partial(archive.open(sample).read, CHUNK_BYTES), b"")
        if samples:
            file.seek(0, SEEK_END)
            yield b"]"
            return
        file.seek(0)
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file
    yield from iter(partial(stream.read, CHUNK_BYTES), b"")


def storable(text: str) -> str:
    """The text with U+FFFD for NUL and for lone surrogates, which PostgreSQL refuses."""
    return UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def _replace_surrogate(error: Any) -> tuple[str, int]:
    """Any other fault is raised. Searching the text afterwards takes longer than decoding it."""
    return "\N{REPLACEMENT CHARACTER}", codecs.lookup_error("surrogatepass")(error)[1]


codecs.register_error("replace-surrogates", _replace_surrogate)


def text_lines(source: UserFile) -> Iterator[str]:
    """The lines of a table or other plain text, each with its line feed, as `csv` wants them."""
    number, rest = 1, ""
    for chunk in text_chunks(source):
        if len(rest) + len(chunk.partition("\n")[0]) > limits.RECORD_CHARACTERS:
            raise source.bad(limits.record_too_large(), f"line {number}")
        number += chunk.count("\n")
        lines, line_feed, rest = (rest + chunk).rpartition("\n")
        yield from StringIO(lines + line_feed)
    yield from StringIO(rest)


def text_chunks(source: UserFile, errors: str = "replace-surrogates") -> Iterator[str]:
    """Only Unicode is read, since a few short notes are too little to tell code pages apart."""
    head = source.head()
    encoding = json.detect_encoding(head)
    for signature, kind in PACKED.items():
        if head.startswith(signature):
            raise source.bad(f"this is {kind}, not text; give the plain or gzipped file")
    decoder = IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
    line = 1
    for chunk in chain(source.chunks(), [b""]):
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            name = encoding.upper().removesuffix("-SIG")
            fault = f"is not valid {name}" if chunk else "stops in the middle of a character"
            cause = f"the text {fault}; save the file as UTF-8, which Excel calls CSV UTF-8"
            raise source.bad(cause, f"line {line}") from None
        line += text.count("\n")
        if text:
            yield text.replace("\0", "\N{REPLACEMENT CHARACTER}")
