"""A file's text: storable, without a byte order mark, and with a line feed for each line end."""

import codecs
import json
import re
from collections.abc import Iterator
from io import IncrementalNewlineDecoder, StringIO
from itertools import chain

from annotations.core.importing.files import limits
from annotations.core.importing.files.source import Source

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
PACKED = {
    b"PK\x03\x04": "a zip archive or a workbook",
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


def storable(text: str) -> str:
    """The text with U+FFFD for NUL and for lone surrogates, which PostgreSQL refuses."""
    if text.isascii() and "\0" not in text:
        return text
    return UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def text_lines(source: Source) -> Iterator[str]:
    """The lines of a table or other plain text, each with its line feed, as `csv` wants them."""
    number, rest = 1, ""
    for chunk in text_chunks(source):
        if len(rest) + len(chunk.partition("\n")[0]) > limits.RECORD_CHARACTERS:
            raise source.bad(limits.record_too_large(), f"line {number}")
        number += chunk.count("\n")
        lines, line_feed, rest = (rest + chunk).rpartition("\n")
        yield from StringIO(lines + line_feed)
    yield from StringIO(rest)


def text_chunks(source: Source, errors: str = "surrogatepass") -> Iterator[str]:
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
            yield storable(text)
