"""A file's text: storable, without a byte order mark, and with a line feed for each line end."""

import codecs
import json
import re
from collections.abc import Iterator
from io import IncrementalNewlineDecoder, StringIO
from itertools import chain, islice

from annotations.core.importing.files import limits
from annotations.core.importing.files.source import Source

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
SAMPLE_CHUNKS = 128
"""A table's encoding is told from its first 33 MB: its only accent may come in the last row."""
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


def json_text(source: Source, errors: str = "surrogatepass") -> Iterator[str]:
    """A JSON file's text, a chunk at a time."""
    return _decoded(source, json.detect_encoding(source.head()), errors)


def text_lines(source: Source) -> Iterator[str]:
    """The lines of a table or other plain text, each with its line feed, as `csv` wants them."""
    import chardet

    sample = b"".join(islice(source.quietly().chunks(), SAMPLE_CHUNKS))
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=ENCODINGS)
    encoding = (found["encoding"] or "utf-8").replace("ascii", "utf-8")
    number, rest = 1, ""
    for chunk in _decoded(source, encoding, "surrogatepass"):
        if len(rest) + len(chunk.partition("\n")[0]) > limits.RECORD_CHARACTERS:
            raise source.bad(limits.record_too_large(), f"line {number}")
        number += chunk.count("\n")
        lines, line_feed, rest = (rest + chunk).rpartition("\n")
        yield from StringIO(lines + line_feed)
    yield from StringIO(rest)


def _decoded(source: Source, encoding: str, errors: str) -> Iterator[str]:
    head = source.head()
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
            invalid = f"the text is not valid {name}; save the file as UTF-8"
            cause = invalid if chunk else "the file stops in the middle of a character"
            raise source.bad(cause, f"line {line}") from None
        line += text.count("\n")
        if text:
            yield storable(text)
